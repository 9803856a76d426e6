// Finds the user's lines that torch.compile made a kernel of, in the files of Inductor's cache.
import { posix } from 'node:path';
import { isGeneratedPython } from '../../../../common/paths';
import type { SourceLocation } from '../../../../protocol/coordinates';
import type { FindingLaunch, StackLine } from '../../../../protocol/findings';
import type { Host } from '../../hosts/host';
import { runScript } from '../../hosts/run';

type ReadLines = (file: string) => Promise<string[] | undefined>;

interface Origin extends SourceLocation {
  function: string;
  code: string;
}

/** The entries that hold a generated module's name. They are pickles, whose strings are plain UTF-8. */
const FIND_ENTRIES = 'exec grep -rlF -e "$1" -- "$2"';
const SEARCH_MS = 2000;
const MAX_ENTRIES = 8;
const MAX_ENTRY_BYTES = 2 ** 26;
const GRAPH_KEY = 'inductor_post_grad_graph_str';

/**
 * The graph's nodes that went into the kernel that `line` launches, from the comment above the kernel's definition.
 * Equal kernels are defined once, so that comment is true only of the first launch.
 */
function nodesOfKernel(module: string[], line: number): { node: string; name: string }[] {
  const kernelAt = (text = '') => /^\s*(\w+)\.run\(/.exec(text)?.[1];
  const kernel = kernelAt(module[line - 1]);
  if (!kernel || module.findIndex((text) => kernelAt(text) === kernel) !== line - 1) return [];
  const defined = module.findIndex((text) => text.startsWith(`${kernel} = `));
  const above = module.slice(0, Math.max(defined, 0));
  return above.slice(above.findLastIndex((text) => !text.startsWith('#')) + 1).flatMap((text) => {
    const [, node, name] = /^# +%(\w+) .*= call_function\[target=(?:torch\.ops\.)?([^\]]+)\]/.exec(text) ?? [];
    return node && name ? { node, name: name.replace(/^(\w+\.\w+)\.\w+$/, '$1') } : [];
  });
}

/** By node. In the printed graph, a comment gives the line of the nodes that follow it. */
function originsIn(entry: Buffer): Map<string, Origin> {
  const origins = new Map<string, Origin>();
  const start = entry.indexOf(GRAPH_KEY);
  const end = start < 0 ? -1 : entry.indexOf('\n        return ', start);
  let origin: Origin | undefined;
  for (const text of end < 0 ? [] : entry.toString('utf8', start, end).split('\n')) {
    const [, file, line, name = '', code = ''] = /^ +#.* ?File: (.+?):(\d+) in (\S+), code: (.*)$/.exec(text) ?? [];
    if (file) origin = { file, line: Number(line), function: name, code };
    else if (/^ +#/.test(text)) origin = undefined;
    const node = /^ +(\w+)(?:: .*?)? = /.exec(text)?.[1];
    if (node && origin) origins.set(node, origin);
  }
  return origins;
}

/** The cache is keyed by the graph alone, so an entry may have been made by another function with the same one. */
const isOfStack = (origins: Map<string, Origin>, stack: StackLine[]) =>
  [...origins.values()].some((origin) =>
    stack.some(({ file, function: name }) => file === origin.file && name?.split('.').at(-1) === origin.function),
  );

async function cachedOrigins(host: Host, module: string, stack: StackLine[]): Promise<Map<string, Origin> | undefined> {
  const args = [posix.basename(module, '.py'), posix.join(module, '../../fxgraph')];
  const { stdout } = await runScript(host, FIND_ENTRIES, args, { timeoutMs: SEARCH_MS });
  for (const path of stdout.split('\n').filter(Boolean).slice(0, MAX_ENTRIES)) {
    const size = Math.min((await host.stat(path))?.size ?? 0, MAX_ENTRY_BYTES);
    const origins = originsIn(Buffer.from(await host.read(path, 0, size)));
    if (isOfStack(origins, stack)) return origins;
  }
  return undefined;
}

/** Undefined unless generated code made the launch. A line is given only if it still reads as it did in the cache. */
export async function compiledOrigin(
  host: Host,
  readLines: ReadLines,
  stack: StackLine[],
): Promise<FindingLaunch['compiled']> {
  const { file, line } = stack.find((frame) => frame.python && isGeneratedPython(frame.file)) ?? {};
  if (!file || !line) return undefined;
  const nodes = nodesOfKernel((await readLines(file)) ?? [], line);
  const origins = nodes.length > 0 ? await cachedOrigins(host, file, stack).catch(() => undefined) : undefined;
  const operations = nodes.map(async ({ node, name }) => {
    const origin = origins?.get(node);
    const isCurrent = origin && (await readLines(origin.file))?.[origin.line - 1]?.trim() === origin.code;
    return { name, ...(isCurrent && { location: { file: origin.file, line: origin.line } }) };
  });
  return { generated: { file, line }, operations: await Promise.all(operations) };
}
