import { expect, test } from 'vitest';
import { gpu } from '../support/engine';
import { newEngine } from '../support/vitest';

test("a switch to the thread that has the focus does not read in its caller's frame", async () => {
  const { stop } = (await newEngine().openDump('frozen')).session;
  const thread = gpu(3, 33);
  const levelIn = (reply) => reply.fields.frame.level;
  const enterCaller = () => stop.exclusive((tx) => tx.visit(thread, ['-stack-select-frame 2']));

  await enterCaller();
  const { replies } = await stop.exclusive((tx) => tx.visit(thread, ['-stack-info-frame']));
  expect(levelIn(replies[0].value)).toBe('0');

  await stop.exclusive(async (tx) => {
    await tx.visit(thread, ['-stack-select-frame 2']);
    await tx.visit(gpu(99, 0), []).catch(() => {});
  });
  expect(levelIn(await stop.read({ thread, frame: 0 }, (tx) => tx.send('-stack-info-frame')))).toBe('0');
});
