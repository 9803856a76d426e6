import { type SanitizerTool, sanitize } from '../../../protocol/sanitizer';
import { type TargetInput, target as targetSchema, targetTitle } from '../../../protocol/target';
import type { Engine } from '../../engine/engine';
import { showProgress } from '../output';
import { type Report, toReport } from './investigate';

export async function sanitizerReport(
  engine: Engine,
  target: TargetInput,
  tool: SanitizerTool,
  timeoutSeconds: number | undefined,
): Promise<Report> {
  showProgress(`Running ${tool}`);
  const { findings, program } = await engine.call(sanitize, { target, tool, timeoutSeconds });
  const title = `${targetTitle(targetSchema.parse(target))}, under ${tool}`;
  return { ...(await toReport(engine, title, findings)), program };
}
