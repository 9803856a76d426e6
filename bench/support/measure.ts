import { readdirSync, readFileSync } from 'node:fs';

export function median(values) {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}

export async function timeMs(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function medianMs(runs, work) {
  const times = [];
  for (let run = 0; run < runs; run++) times.push(await timeMs(() => work(run)));
  return median(times);
}

function readProc(pid, name) {
  try {
    return readFileSync(`/proc/${pid}/${name}`, 'utf8');
  } catch {
    return '';
  }
}

/**
 * The memory of a process and its descendants, with shared pages counted once (PSS). Processes whose name matches
 * `without` are left out, with their descendants.
 */
export function treeMemoryMb(pid, { without = undefined } = {}) {
  const processes = readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .map((id) => {
      const [, name = '', parent] = /\((.*)\) \S+ (\d+)/s.exec(readProc(id, 'stat')) ?? [];
      return { id, name, parent };
    });
  const kilobytes = (id) => {
    const sizes = (readProc(id, 'smaps_rollup') || readProc(id, 'smaps')).matchAll(/^Pss:\s+(\d+)/gm);
    const children = processes.filter(({ name, parent }) => parent === id && !without?.test(name));
    return [...[...sizes].map((match) => Number(match[1])), ...children.map((child) => kilobytes(child.id))].reduce(
      (sum, size) => sum + size,
      0,
    );
  };
  return (kilobytes(String(pid)) * 1024) / 1e6;
}
