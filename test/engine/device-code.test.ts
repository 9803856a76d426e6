import { basename } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { BareDebugger } from '../../bench/support/bare-debugger';
import { DeviceCode } from '../../main/engine/backends/dump/cubin/device-code';
import { functionNames } from '../../main/engine/backends/dump/cubin/function-names';
import { LocalHost } from '../../main/engine/hosts/local';
import { DUMPS, dumpState, unpackedDump } from '../support/dumps';
import { root } from '../support/files';

const host = new LocalHost(process.env, root);
const FRAMES = 8;
const STACKS = 30;

describe('the code of a dump', () => {
  test.each(DUMPS)('%s: call stacks have the functions and lines that cuda-gdb gives them', async (name) => {
    const [state, gdb] = await Promise.all([dumpState(name), BareDebugger.start()]);
    onTestFinished(() => gdb.close());
    await gdb.openDump(unpackedDump(name));
    const code = new DeviceCode(state.modules);
    expect(state.stacks.length).toBeGreaterThan(0);
    for (const [at, { pcs, syscallDepth }] of state.stacks.slice(0, STACKS).entries()) {
      const { kernel, block, thread } = state.threadOf(state.stackOf.indexOf(at));
      await gdb.send(`-cuda-focus-switch kernel ${kernel} block ${block} thread ${thread}`);
      const { stack } = (await gdb.send(`-stack-list-frames 0 ${FRAMES - 1}`)).fields;
      const chains = await Promise.all(pcs.map((pc, depth) => code.linesAt(depth > 0 ? pc - 1n : pc)));
      // With -G, an inlined call has a frame of its own.
      const framesOf = (chain) => (chain[0].hasFrame ? chain.map((call) => [call]) : [chain]);
      const shown = chains.slice(syscallDepth).flatMap(framesOf).slice(0, FRAMES);
      const names = await functionNames(
        host,
        shown.flat().map(({ symbol }) => symbol),
      );
      expect(
        shown.map((chain) => [
          names.get(chain.at(-1).symbol),
          chain[0].file && basename(chain[0].file),
          chain[0].line,
          chain[1]?.line,
        ]),
      ).toEqual(
        stack.map((frame) => [
          frame.func,
          frame.fullname && basename(frame.fullname),
          Number(frame.line) || undefined,
          Number(frame.inline_line) || undefined,
        ]),
      );
    }
  });

  test('-lineinfo gives the whole chain of inlined calls', async () => {
    const state = await dumpState('inlined-assert');
    const code = new DeviceCode(state.modules);
    const chain = await code.linesAt(state.kernels[0].entry + 0xd0n);
    const names = await functionNames(
      host,
      chain.map(({ symbol }) => symbol),
    );
    expect(
      chain.map(({ symbol, line, hasFrame }) => [names.get(symbol).replace(/<.*>/, '<>'), line, hasFrame]),
    ).toEqual([
      ['geo::detail::ring<>::at', 16, false],
      ['geo::detail::walker<>', 22, false],
      ['geo::sweep<>', 26, true],
    ]);
    const { cubin, start } = await code.functionAt(state.kernels[0].entry);
    expect(await cubin.instructions(Number(start), 32)).toHaveLength(32);
    expect(await code.linesAt(16n)).toEqual([]);
  });
});
