import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { run, runScript } from '../../main/engine/hosts/run';
import { folderWith, isAlive, temporaryFolder } from '../support/files';
import { noSshd, startSshd } from '../support/sshd';
import { newEngine } from '../support/vitest';

const AWKWARD = `-a b'c"$(touch x);*\\é文\n`;

let sshd;
beforeAll(async () => {
  if (!noSshd) sshd = await startSshd();
});
afterAll(() => sshd?.stop());

/** A prefix behind which there is sh, coreutils, and only the other programs named. */
function machineWith(...others) {
  const folder = temporaryFolder();
  const coreutils = 'base64 cat chmod dd head ls mkfifo mktemp realpath rm sleep stat stty timeout tty';
  for (const name of ['sh', ...coreutils.split(' '), ...others]) {
    const path = execFileSync('sh', ['-c', 'command -v "$1"', 'sh', name]).toString().trim();
    symlinkSync(path, join(folder, name));
  }
  return { kind: 'prefix', command: `env -i PATH=${folder}` };
}

const connections = {
  'this machine': () => undefined,
  ssh: () => ({ kind: 'ssh', host: 'gpu' }),
  'a prefix with only sh and coreutils': () => machineWith(),
  'a prefix whose sh is bash': () => ({ kind: 'prefix', command: 'env LC_ALL=C.UTF-8 bash -c "exec bash --posix"' }),
};

describe.for(Object.keys(connections))('a host: %s', (name) => {
  const connect = (context) => {
    if (name === 'ssh' && noSshd) context.skip(noSshd);
    return newEngine({ env: sshd?.env ?? process.env }).connect(connections[name]());
  };

  test('reads, writes and lists files, whatever their names and bytes', async (context) => {
    const host = await connect(context);
    const folder = folderWith({ '.hidden': '' });
    const path = join(folder, AWKWARD);
    const bytes = randomBytes(2_500_000);
    await host.write(path, bytes, { executable: true });
    expect(readFileSync(path).equals(bytes)).toBe(true);
    expect(bytes.equals(await host.read(path, 0, 2 ** 30))).toBe(true);
    expect(bytes.subarray(7, 1_200_007).equals(await host.read(path, 7, 1_200_000))).toBe(true);
    expect(await host.read(path, 3_000_000, 10)).toHaveLength(0);
    const info = await host.stat(path);
    expect(info).toMatchObject({ kind: 'file', size: bytes.length, executable: true });
    expect(Math.abs(info.modifiedMs - Date.now())).toBeLessThan(120_000);
    await host.write(path, 'short');
    expect(readFileSync(path, 'utf8')).toBe('short');

    symlinkSync(path, join(folder, 'link'));
    expect(await host.realPath(join(folder, 'link'))).toBe(path);
    expect((await host.list(folder)).sort()).toEqual([AWKWARD, '.hidden', 'link']);
    expect((await host.stat(folder)).kind).toBe('folder');
    await host.remove(path);
    expect([await host.stat(path), await host.realPath(path), await host.list(path)]).toEqual([
      undefined,
      undefined,
      [],
    ]);
    await expect(host.read(path, 0, 1)).rejects.toMatchObject({ code: 'not-found' });
    await expect(host.write(join(path, 'below'), '')).rejects.toThrow(/cannot be written/);
    await host.close();
  });

  test('runs commands with exactly the arguments, variables and bytes given', async (context) => {
    const host = await connect(context);
    const cwd = temporaryFolder();
    const script = 'printf "%s|" "$@" "$E" "$HOME" "$PWD"; echo oops >&2; exit 3';
    const env = { E: AWKWARD, HOME: null };
    expect(await run(host, { program: 'sh', args: ['-c', script, 'sh', AWKWARD, ''], cwd, env })).toMatchObject({
      stdout: `${AWKWARD}||${AWKWARD}||${cwd}|`,
      stderr: 'oops\n',
      code: 3,
    });
    expect(await run(host, { program: 'no-such-program' })).toMatchObject({
      code: 127,
      stderr: expect.stringContaining('no-such-program'),
    });
    const ignored = /SigIgn:\s*(\w+)/.exec((await runScript(host, 'cat /proc/self/status')).stdout)[1];
    expect(BigInt(`0x${ignored}`) & 0x1006n, 'SIGINT, SIGQUIT and SIGPIPE are not ignored').toBe(0n);

    // One at a time, so that each of the 256 bytes is the first of a burst.
    const cat = host.spawn({ program: 'cat' });
    const echoes = cat.stdout[Symbol.asyncIterator]();
    for (let byte = 0; byte < 256; byte++) {
      cat.stdin.write(Buffer.of(byte));
      expect([...(await echoes.next()).value]).toEqual([byte]);
    }
    const bytes = randomBytes(100_000);
    cat.stdin.end(bytes);
    expect((await buffer(echoes)).equals(bytes)).toBe(true);
    expect(await cat.exited).toEqual({ code: 0 });
    await host.close();
  });

  test('a process that does not read holds up nothing, and closing leaves nothing', async (context) => {
    const host = await connect(context);
    const deaf = host.spawn({ program: 'sh', args: ['-c', 'sleep 600 & echo $!; wait'] });
    deaf.stdin.write(Buffer.alloc(1_000_000, 'x'));
    const grandchild = Number((await deaf.stdout[Symbol.asyncIterator]().next()).value);
    const scratch = await host.scratch();
    expect((await runScript(host, 'echo here')).stdout).toBe('here\n');
    await host.close();
    expect(await deaf.exited).toEqual({ signal: 'SIGKILL' });
    await expect.poll(() => isAlive(grandchild)).toBe(false);
    expect(existsSync(scratch)).toBe(false);
  });
});

test.for([
  ['perl', true],
  ['script', true],
  ['uname', false],
])('the terminal of a machine that has %s carries text both ways', async ([tool, isTerminal]) => {
  const host = await newEngine().connect(machineWith(tool));
  const terminal = await host.openTerminal();
  let shown = '';
  terminal.output.on('data', (chunk) => {
    shown += chunk;
  });
  terminal.write('typed é\r');
  const script = 'exec <"$2" >"$1"; read -r line; echo "got $line"; stty size';
  await runScript(host, script, [terminal.path, terminal.inputPath ?? terminal.path]);
  await expect.poll(() => shown).toContain(`got typed é\r\n${isTerminal ? '30 120' : ''}`);
  await host.close();
});

test('when the connection is cut, the far side ends its processes and removes its files', async () => {
  const [parent, folder] = [temporaryFolder(), temporaryFolder()];
  const command = `env TMPDIR=${parent} sh -c 'echo $$ >${folder}/pid; echo a banner; exec "$0"'`;
  const host = await newEngine().connect({ kind: 'prefix', command });
  writeFileSync(join(await host.scratch(), 'file'), '');
  const reader = host.spawn({ program: 'sh', args: ['-c', 'echo $$; exec cat'] });
  const pid = Number((await reader.stdout[Symbol.asyncIterator]().next()).value);
  process.kill(Number(readFileSync(join(folder, 'pid'), 'utf8')), 'SIGKILL');
  await expect.poll(() => [isAlive(pid), readdirSync(parent)]).toEqual([false, []]);
  await expect(host.stat('/')).rejects.toMatchObject({ code: 'connection-lost' });
});
