import { shortenText } from '../../../common/shorten';
import type { SourceLocation } from '../../../protocol/coordinates';
import type { Excerpt } from '../../../protocol/run';
import { checkSource, readSource } from '../../../protocol/sources';
import type { Engine } from '../engine';

const REACH = 2;
const MAX_LINE_CHARS = 200;

export async function excerptAt(engine: Engine, session: number, { file, line }: SourceLocation): Promise<Excerpt> {
  const source = await engine.call(readSource, { file }, { session }).catch(() => undefined);
  if (!source) return {};
  const check = await engine.call(checkSource, { file }, { session }).catch(() => undefined);
  const lines = source.text.replace(/\n$/, '').split('\n');
  if (line > lines.length)
    return { sourceWarning: check?.warning ?? `${source.path} has no line ${line}, so it is not what was built.` };
  if (check?.match === 'different') return { sourceWarning: check.warning };
  const firstLine = Math.max(1, line - REACH);
  const shown = lines.slice(firstLine - 1, line + REACH).map((text) => shortenText(text, MAX_LINE_CHARS));
  return { excerpt: { firstLine, lines: shown }, sourceWarning: check?.warning };
}
