import type { Frame } from '../../../../protocol/session';
import type { Host } from '../../hosts/host';
import { hex } from '../../model/address';
import type { CallStack, Module } from '../../model/gpu-state';
import type { DeviceCode } from './cubin/device-code';
import { functionNames } from './cubin/function-names';

/** The innermost `count` frames of each call stack, as cuda-gdb would list them. */
export async function framesOfStacks(
  host: Host,
  code: DeviceCode,
  stacks: { stack: CallStack; module?: Module }[],
  count: number,
): Promise<Frame[][]> {
  const all: Frame[][] = [];
  for (const { stack, module } of stacks) {
    const frames: Frame[] = [];
    for (const [depth, pc] of stack.pcs.entries()) {
      if (depth < stack.syscallDepth || frames.length >= count) continue;
      const address = hex(pc);
      const lines = await code.linesAt(depth > 0 ? pc - 1n : pc, module);
      if (lines.length === 0) frames.push({ level: frames.length, address });
      let [innermost] = lines;
      for (const [at, { symbol, hasFrame }] of lines.entries()) {
        if (!hasFrame) continue;
        frames.push({ level: frames.length, address, function: symbol, file: innermost?.file, line: innermost?.line });
        innermost = lines[at + 1];
      }
    }
    all.push(frames.slice(0, count));
  }
  const frames = all.flat();
  const files = [...new Set(frames.flatMap(({ file }) => file ?? []))];
  const [names, paths] = await Promise.all([
    functionNames(
      host,
      frames.flatMap((frame) => frame.function ?? []),
    ),
    Promise.all(files.map((file) => host.realPath(file))),
  ]);
  for (const frame of frames) {
    frame.function &&= names.get(frame.function);
    frame.file &&= paths[files.indexOf(frame.file)] ?? frame.file;
  }
  return all;
}
