import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { answerPrompt, openPrompt } from '../../protocol/machines';
import { endSession, restartSession, resume, sessionState } from '../../protocol/session';
import { listProcesses } from '../../protocol/start';
import { buildHostProgram, dumpPath, isAlive, temporaryFolder } from '../support/files';
import { noSshd, PASSPHRASE, relay, startSshd } from '../support/sshd';
import { watchTerminal } from '../support/terminal';
import { newEngine } from '../support/vitest';

const ssh = (host) => ({ kind: 'ssh', host });
const prefix = (command) => ({ kind: 'prefix', command });
const dump = (connection) => ({ kind: 'dump', path: dumpPath('misaligned'), connection });

describe.skipIf(noSshd)(`over ssh${noSshd ? ` (${noSshd})` : ''}`, () => {
  let sshd;
  beforeAll(async () => {
    sshd = await startSshd();
  });
  afterAll(() => sshd.stop());

  test('the process list, a launch with its terminal, and a restart take one login', async () => {
    const engine = newEngine({ env: sshd.env });
    const terminal = watchTerminal(engine);
    const logins = sshd.logins();
    const connection = ssh('gpu');
    expect(await engine.call(listProcesses, { connection })).toContainEqual(
      expect.objectContaining({ pid: process.pid }),
    );
    const args = ['a b', '$HOME', '*', 'a;b', '', "it's"];
    await engine.open({ kind: 'launch', program: buildHostProgram('greeter.c'), args, env: { ASK: '1' }, connection });
    await engine.call(resume, { action: 'continue' });
    await expect.poll(() => terminal.text).toMatch(/^\[a b]\[\$HOME]\[\*]\[a;b]\[]\[it's]/);
    terminal.type('world\r');
    expect((await engine.halted()).exit).toEqual({ exitCode: 0 });
    await expect.poll(() => terminal.text).toContain('hello world');
    await engine.call(restartSession, undefined);
    expect(sshd.logins() - logins).toBe(1);
  });

  test('a jump host of the user’s configuration applies', async () => {
    const logins = sshd.logins();
    const { state } = await newEngine({ env: sshd.env }).open(dump(ssh('jumped')));
    expect(state.stop.exception.location.line).toBe(18);
    expect(sshd.logins() - logins).toBe(2);
  });

  test('the host key and the passphrase are asked for in the window, and either can be refused', async () => {
    const engine = newEngine({ env: sshd.env, hasWindow: true });
    const reply = async (kind, text, answer) => {
      const prompt = await engine.until(openPrompt, Boolean);
      expect(prompt).toMatchObject({ kind, machine: 'stranger', text: expect.stringMatching(text) });
      await engine.call(answerPrompt, { id: prompt.id, answer });
    };
    const connecting = () => engine.withHost(ssh('stranger'), async (host) => host.label).catch((error) => error);

    const distrusted = connecting();
    await reply('confirm', /fingerprint is SHA256:/, 'no');
    expect((await distrusted).message).toBe('Cannot reach stranger: its host key is not trusted.');
    const givenUp = connecting();
    await reply('confirm', /fingerprint/, 'yes');
    await reply('secret', /passphrase/, undefined);
    expect((await givenUp).code).toBe('cancelled');
    const connected = connecting();
    await reply('secret', /passphrase/, 'wrong');
    await reply('secret', /passphrase/, PASSPHRASE);
    expect(await connected).toBe('stranger');
    expect(engine.latest(openPrompt)).toBeUndefined();
  });

  test.for([
    ['down', /Cannot reach down: it refused the connection/],
    ['locked-out', /Cannot reach locked-out: it refused the login/],
    ['-V', /not the name of a machine/],
    ['gpu;true', /not the name of a machine/],
    ['gpu -p 22', /not the name of a machine/],
    ['gpu:22', /not the name of a machine/],
  ])('the host %s is refused with the cause', async ([host, message]) => {
    await expect(newEngine({ env: sshd.env }).open(dump(ssh(host)))).rejects.toThrow(message);
  });
});

test.for([
  ['no-such-tool exec -i', /the command is not installed here/],
  ['sh -c "exec $0 </dev/null"', /ended without a word/],
  ['sh -c "echo No such container >&2"', /the command failed/],
  ['docker exec "box', /quote \("\) is never closed/],
  [' ', /prefix is empty/],
])('the prefix %s is refused with the cause', async ([command, message]) => {
  await expect(newEngine().open(dump(prefix(command)))).rejects.toThrow(message);
});

test('a prefix that waits in a queue says so, and Stop gives it up', async () => {
  const file = join(temporaryFolder(), 'pid');
  const engine = newEngine();
  const opening = engine.open(dump(prefix(`sh -c 'echo $$ >${file}; echo job 7 queued >&2; exec sleep 600'`)));
  await engine.until(sessionState, (state) => state?.activity?.endsWith(': job 7 queued'));
  await Promise.all([engine.call(endSession, undefined), expect(opening).rejects.toMatchObject({ code: 'cancelled' })]);
  await expect.poll(() => isAlive(Number(readFileSync(file, 'utf8')))).toBe(false);
});

test('a cuda-gdb that is killed leaves no folder on the other machine', async () => {
  const TMPDIR = temporaryFolder();
  await newEngine({ env: { ...process.env, TMPDIR } }).open(dump(prefix(relay(0))));
  const folders = () => readdirSync(join(TMPDIR, 'cuda-dbg'));
  expect(folders()).toEqual([expect.stringMatching(/^\d+$/)]);
  process.kill(Number(folders()[0]), 'SIGKILL');
  await expect.poll(folders).toEqual([]);
});

test.for([
  ['SIGKILL', /was lost/],
  ['SIGSTOP', /has been silent/],
])('a connection that gets %s fails the session, and it can be made again', async ([signal, message]) => {
  const file = join(temporaryFolder(), 'pid');
  const engine = await newEngine().open(dump(prefix(`sh -c 'echo $$ >${file}; exec "$@"' sh ${relay(0)}`)));
  const scratch = await engine.session.host.scratch();

  process.kill(Number(readFileSync(file, 'utf8')), signal);
  const { problem } = await engine.until(sessionState, (state) => state.status === 'failed');
  expect(problem).toMatchObject({ code: 'connection-lost', message: expect.stringMatching(message) });
  await engine.call(restartSession, undefined);
  expect(engine.state.status).toBe('stopped');
  await expect.poll(() => existsSync(scratch)).toBe(false);
});

test('a connection that is lost during a launch leaves no process on the other machine', async () => {
  const file = join(temporaryFolder(), 'pid');
  const connection = prefix(`sh -c 'echo $$ >${file}; exec "$@"' sh ${relay(0)} env FAR_SIDE=${file}`);
  const engine = await newEngine().open({
    kind: 'launch',
    program: buildHostProgram('host.cpp'),
    args: ['idle'],
    connection,
  });
  await engine.call(resume, { action: 'continue' });
  const isMarked = (pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'latin1').includes(`FAR_SIDE=${file}`);
    } catch {
      return false;
    }
  };
  const farSide = () => readdirSync('/proc').filter(isMarked);
  expect(farSide().length).toBeGreaterThan(3);
  process.kill(Number(readFileSync(file, 'utf8')), 'SIGKILL');
  await expect.poll(farSide, { timeout: 30_000 }).toEqual([]);
});
