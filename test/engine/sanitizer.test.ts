import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { findingsOf } from '../../main/engine/diagnose/rules/sanitizer';
import { parseXmlLog } from '../../main/engine/diagnose/sanitizer/records';
import { sanitize } from '../../protocol/sanitizer';
import { warplens } from '../support/cli';
import { fakeSanitizer, folderOfScripts, sanitizerSample } from '../support/fake-machine';
import { dumpPath, isAlive, temporaryFolder } from '../support/files';
import { newEngine } from '../support/vitest';

const read = (name) => readFileSync(sanitizerSample(name), 'utf8');
const found = (xml) => findingsOf(parseXmlLog(xml).records, false);
const script = (body) => join(folderOfScripts({ program: body }), 'program');
const report = (env, ...rest) => warplens(['report', '--json', '--sanitize', 'memcheck', ...rest], { env });

test('a bad access names its line, caller and thread, and the calls that echo it raise no alarm', () => {
  const [fault, ...rest] = found(read('memcheck-out-of-bounds'));
  expect(fault).toMatchObject({
    kind: 'illegal-address',
    summary: 'A global read of 4 bytes is out of bounds at faults.cu:8, by thread (101,0,0) of block (2,0,0).',
    kernel: 'gather',
    access: 'read',
    address: '0x81a994800000',
    location: { file: '/srv/cases/faults.cu', line: 8 },
    threads: [{ block: [2, 0, 0], thread: [101, 0, 0] }],
    certainty: 'certain',
  });
  expect(fault.places.map(({ location }) => location.line)).toEqual([8, 13, 69]);
  expect(rest).toMatchObject([{ note: true, count: 2 }]);
});

test.each([
  ['memcheck-leaks', []],
  ['memcheck-bad-launch', ['failed-launch 74']],
  ['racecheck', ['race 53']],
  ['memcheck-assert', ['assert undefined']],
  ['initcheck-uninitialised', ['other 8', 'other 24']],
])('%s gives %j', (name, expected) => {
  const alarms = found(read(name)).filter(({ note }) => !note);
  expect(alarms.map(({ kind, location }) => `${kind} ${location?.line}`)).toEqual(expected);
});

test('a file that is cut or damaged anywhere keeps its other records', () => {
  const xml = read('initcheck-uninitialised');
  const position = fc.nat(xml.length);
  fc.assert(
    fc.property(position, fc.string(), (at, junk) => {
      expect(parseXmlLog(xml.slice(0, at)).records).toHaveLength(xml.slice(0, at).split('</record>').length - 1);
      expect(found(xml.slice(0, at) + junk + xml.slice(at + 1)).length).toBeGreaterThan(0);
    }),
    { seed: 53, numRuns: 150 },
  );
});

test('the command runs the same launch, with padding and the leak check', async () => {
  const cwd = temporaryFolder();
  const program = script('printf "%s|" "$@" "$E" "$PWD"; exit 3');
  const env = fakeSanitizer({ sample: 'memcheck-leaks' });
  const { code, json } = await report(env, '--cwd', cwd, '--env', 'E=a b', '--', program, '$HOME', '', '--xml');
  expect(code).toBe(0);
  expect(json.notes).toMatchObject([
    {
      kind: 'leak',
      summary: '3 allocations of 1,056,768 bytes in all were still held at exit.',
      location: { line: 87 },
    },
  ]);
  expect(json.program.exitCode).toBe(3);
  expect(json.program.output).toMatch(/--padding \d+ --leak-check full/);
  expect(json.program.output).toContain(`$HOME||--xml|a b|${cwd}|`);
});

test('a clean run ends with 0, and a run that checked nothing with 2', async () => {
  expect(await report(fakeSanitizer(), '--', '/bin/true')).toMatchObject({ code: 0, json: { findings: [] } });
  for (const [log, words] of [
    ['Error: Target application terminated before first instrumented API call', 'before its first CUDA call'],
    ['Error: Device not supported.\n========= ERROR SUMMARY: 0 errors', 'Device not supported'],
  ]) {
    const { code, stderr } = await report(fakeSanitizer({ log }), '--', '/bin/true');
    expect([code, stderr]).toEqual([2, expect.stringContaining(words)]);
  }
  const { code, stderr } = await report(fakeSanitizer(), dumpPath('hang'));
  expect([code, stderr]).toEqual([2, expect.stringContaining('cannot check a dump')]);
});

test('notes alone do not hide that the tool could not check the program', async () => {
  const query = '<record><what><api>cudaStreamQuery</api><result>600</result></what></record>';
  const program = script(
    `echo '<ComputeSanitizerOutput>${query}</ComputeSanitizerOutput>' > "$(ls "$TMPDIR"/warplens-*/sanitizer.xml)"`,
  );
  const run = (log) => report({ ...fakeSanitizer({ log }), TMPDIR: temporaryFolder() }, '--', program);
  expect(await run('ERROR SUMMARY: 1 error')).toMatchObject({ code: 0, json: { notes: [{ kind: 'api-error' }] } });
  expect((await run('Internal Sanitizer Error: out of memory')).code).toBe(2);
});

test('a process that the program leaves behind is not heard after the run', async () => {
  const [go, done] = ['go', 'done'].map((name) => join(temporaryFolder(), name));
  const program = script(`(until [ -e ${go} ]; do sleep 0.1; done; echo late; sleep 0.2; touch ${done}) &`);
  const heard = [];
  const call = newEngine({ env: fakeSanitizer() }).call(
    sanitize,
    { target: { kind: 'launch', program }, tool: 'memcheck' },
    { onProgress: (output) => heard.push(output) },
  );
  await call.finally(() => writeFileSync(go, ''));
  await expect.poll(() => existsSync(done), { timeout: 30_000 }).toBe(true);
  expect(heard.at(-1)).toMatch(/^--tool memcheck.*\n$/);
});

test('a program that does not end is killed, by the time limit or with the engine', async () => {
  const pidFile = join(temporaryFolder(), 'pid');
  const target = {
    kind: 'launch',
    program: script(`echo $$ > ${pidFile}.new; mv ${pidFile}.new ${pidFile}; exec sleep 100`),
  };
  const engine = newEngine({ env: fakeSanitizer() });
  const run = engine.call(sanitize, { target, tool: 'memcheck' }).catch(() => {});
  await expect.poll(() => existsSync(pidFile), { timeout: 30_000 }).toBe(true);
  await engine.close();
  await run;
  await expect.poll(() => isAlive(Number(readFileSync(pidFile, 'utf8'))), { timeout: 30_000 }).toBe(false);

  const { findings } = await engine.call(sanitize, { target, tool: 'memcheck', timeoutSeconds: 0.2 });
  expect(findings).toMatchObject([{ kind: 'hang' }]);
});

/** A tool that is killed writes no XML. This one writes none either, and its text is what the program writes to $LOG. */
function textOnly(env = {}) {
  const folder = folderOfScripts({
    'compute-sanitizer': 'while [ "$1" != --log-file ]; do shift; done; export LOG="$2"; shift 2; exec "$@"',
  });
  return { ...process.env, PATH: `${folder}:${process.env.PATH}`, ...env };
}
const textSample = (name) => sanitizerSample(name).replace(/xml$/, 'log');
const CLEAN = 'echo "========= ERROR SUMMARY: 0 errors" > "$LOG"';

test('a run whose log is cut off keeps its findings, and without any is no all-clear', async () => {
  const cut = (name) => report(textOnly(), '--', script(`head -n 9 ${textSample(name)} > "$LOG"`));
  expect(await cut('memcheck-out-of-bounds')).toMatchObject({
    code: 1,
    json: { complete: false, findings: [{ location: { line: 8 } }] },
  });
  expect(await cut('memcheck-probing')).toMatchObject({ code: 2, json: { complete: false, findings: [] } });
});

test('memcheck alone turns pools off, and leaves what the user has set', async () => {
  const program = script(`echo "$PYTORCH_NO_CUDA_MEMORY_CACHING,$XLA_PYTHON_CLIENT_ALLOCATOR"; ${CLEAN}`);
  const printed = async (env, ...options) =>
    (await report(textOnly(env), ...options, '--', program)).json.program.output;
  expect(await printed({})).toBe('1,platform\n');
  expect(await printed({ XLA_PYTHON_CLIENT_ALLOCATOR: 'bfc' }, '--env', 'PYTORCH_NO_CUDA_MEMORY_CACHING=0')).toBe(
    '0,bfc\n',
  );
  const race = await warplens(['report', '--json', '--sanitize', 'racecheck', '--', program], { env: textOnly() });
  expect(race.json.program.output).toBe(',\n');
});

test("a program that captures a graph is run again with PyTorch's pool", async () => {
  const fails = `cp ${textSample('memcheck-torch-graph')} "$LOG"; exit 1`;
  const program = script(`if [ "$PYTORCH_NO_CUDA_MEMORY_CACHING" ]; then ${fails}; fi; ${CLEAN}`);
  expect(await report(textOnly(), '--', program)).toMatchObject({
    code: 0,
    json: { notes: [{ summary: expect.stringContaining('run again') }], program: { exitCode: 0 } },
  });
  const ownChoice = await report(textOnly({ PYTORCH_NO_CUDA_MEMORY_CACHING: '1' }), '--', program);
  expect(ownChoice).toMatchObject({ code: 1, json: { findings: [{ api: { code: 900 } }], notes: [] } });
});
