import { posix } from 'node:path';
import { type Check, draftBugReport, runDoctor, saveBugReport } from '../../../../protocol/doctor';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import { resolveLaunch } from '../../control/targets/resolve-launch';
import type { Engine, PerSession } from '../../engine';
import type { Host } from '../../hosts/host';
import { describeFile, identifyFile } from '../../workspace/file-kind';
import { grantedOutput } from '../../workspace/granted-files';
import { writeOutput } from '../../workspace/user-files';
import type { SessionFindings } from '../findings';
import { composeBugReport, TrafficLog } from './bug-report';
import { machineChecks, programChecks } from './checks';
import { readDeviceCode } from './device-code';
import { type Gpu, probeMachine } from './machine';
import { tryTools } from './tools';

export function doctorFeature(engine: Engine, findingsOf: PerSession<SessionFindings>): void {
  const trafficOf = engine.perSession((session) => {
    const log = new TrafficLog();
    session.gdb.on('traffic', (direction, line) => log.add(direction, line));
    return log;
  });

  engine.handle(runDoctor, ({ connection, debugger: chosen, program }, { signal }) =>
    engine.withHost(connection, async (host) => {
      const [machine, tools] = await Promise.all([
        probeMachine(host, signal),
        tryTools(host, engine.options.root, chosen),
      ]);
      return [...machineChecks(machine, tools), ...(program ? await checkProgram(host, program, machine.gpus) : [])];
    }),
  );

  engine.handle(draftBugReport, async (_, { session, signal }) => {
    const { connection, debugger: chosen } = session?.target ?? {};
    const checks = await engine
      .call(runDoctor, { connection, debugger: chosen }, { signal })
      .catch((error) => [failedCheck('machine', error)]);
    return composeBugReport(engine.options.env, session, {
      checks,
      findings: session ? findingsOf(session).state.findings : [],
      traffic: session ? trafficOf(session).lines() : [],
    });
  });

  engine.handle(saveBugReport, async ({ path, text }) => {
    await writeOutput(await grantedOutput(engine, { path, kind: 'bug-report' }), [text]);
  });
}

async function checkProgram(host: Host, program: string, gpus: Gpu[]): Promise<Check[]> {
  try {
    const path = (await resolveLaunch(host, { kind: 'launch', program, args: [], env: {} })).program;
    const kind = await identifyFile(host, path);
    const code = kind === 'program' || kind === 'object' ? await readDeviceCode(host, path) : undefined;
    if (code) return programChecks(posix.basename(path), code, gpus);
    const what = kind === 'program' ? 'damaged, or no 64-bit program' : describeFile(kind);
    throw new WarplensError('bad-input', `${path} is ${what}.`, 'Name the program or the library that nvcc built.');
  } catch (error) {
    return [failedCheck('program', error)];
  }
}

function failedCheck(name: string, error: unknown): Check {
  const { message, remedy } = toProblem(error);
  return { name, status: 'problem', detail: message, fix: remedy };
}
