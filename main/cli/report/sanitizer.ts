import { type SanitizerTool, type SanitizerVerdict, sanitize } from '../../../protocol/sanitizer';
import { type TargetInput, target as targetSchema, targetTitle } from '../../../protocol/target';
import type { Engine } from '../../engine/engine';
import { judgeSavedLog } from '../../engine/features/sanitizer/saved-log';
import { showProgress } from '../output';
import { type Report, toReport } from './investigate';

const reportOf = async (
  engine: Engine,
  title: string,
  { findings, incomplete }: SanitizerVerdict,
): Promise<Report> => ({
  ...(await toReport(engine, title, findings)),
  complete: !incomplete,
  incomplete,
});

export async function sanitizerReport(
  engine: Engine,
  target: TargetInput,
  tool: SanitizerTool,
  timeoutSeconds: number | undefined,
): Promise<Report> {
  showProgress(`Running ${tool}`);
  const { program, ...verdict } = await engine.call(sanitize, { target, tool, timeoutSeconds });
  const title = `${targetTitle(targetSchema.parse(target))}, under ${tool}`;
  return { ...(await reportOf(engine, title, verdict)), program };
}

/** `name` is what the user calls the log, if `path` is a copy. */
export const sanitizerLogReport = async (engine: Engine, path: string, name = path) =>
  reportOf(engine, name, await judgeSavedLog(path, name));
