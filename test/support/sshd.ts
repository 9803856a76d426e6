import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { joinWords } from '../../common/shell-words';
import { root, temporaryFolder } from './files';

const SSHD = '/usr/sbin/sshd';
export const PASSPHRASE = 'open $esame "now"';

/** Why no server can be started, if none can. */
export const noSshd = existsSync(SSHD) ? undefined : 'openssh-server is not installed';

/** A command prefix that adds this much to each round trip. Not `process.execPath`, which may be Electron. */
export const relay = (ms) => joinWords(['node', join(root, 'test/support/relay.mjs'), String(ms)]);

/** A port on loopback that nothing listens on. */
export async function freePort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address();
  await once(server.close(), 'close');
  return port;
}

/** The sshd processes below one. For a user other than root, each connection has two. */
function connectionsOf(parent) {
  const children = readdirSync('/proc').filter((name) => {
    try {
      return new RegExp(`^\\d+ \\(sshd[\\w-]*\\) \\S ${parent} `).test(readFileSync(`/proc/${name}/stat`, 'utf8'));
    } catch {
      return false;
    }
  });
  return children.map(Number).flatMap((pid) => [...connectionsOf(pid), pid]);
}

/**
 * A real OpenSSH server on loopback, with keys of its own. With `env`, `ssh` reads a configuration that names it:
 * `gpu` needs no answers, `jumped` goes through `gpu`, `stranger` is an unknown host whose key has a passphrase,
 * `locked-out` has a key that the server does not know, and nothing listens at `down`.
 */
export async function startSshd() {
  const folder = temporaryFolder();
  const at = (name) => join(folder, name);
  const keygen = (name, passphrase = '') => {
    execFileSync('ssh-keygen', ['-q', '-t', 'ed25519', '-a', '1', '-N', passphrase, '-f', at(name)]);
    return readFileSync(at(`${name}.pub`), 'utf8');
  };
  const port = await freePort();
  writeFileSync(at('known_hosts'), `[127.0.0.1]:${port} ${keygen('host')}`);
  writeFileSync(at('authorized_keys'), keygen('plain') + keygen('guarded', PASSPHRASE));
  keygen('unknown');
  writeFileSync(
    at('sshd_config'),
    `ListenAddress 127.0.0.1:${port}
HostKey ${at('host')}
AuthorizedKeysFile ${at('authorized_keys')}
PidFile none
StrictModes no
PasswordAuthentication no
KbdInteractiveAuthentication no
MaxStartups 100
SetEnv HOME=${folder} PATH=${process.env.PATH}
`,
  );
  writeFileSync(
    at('config'),
    `Host stranger
  IdentityFile ${at('guarded')}
  UserKnownHostsFile ${at('learned_hosts')}
Host locked-out
  IdentityFile ${at('unknown')}
Host down
  Port ${await freePort()}
Host jumped
  ProxyJump gpu
Host gpu jumped
  IdentityFile ${at('plain')}
Host *
  HostName 127.0.0.1
  Port ${port}
  IdentitiesOnly yes
  IdentityAgent none
  KexAlgorithms curve25519-sha256
  UserKnownHostsFile ${at('known_hosts')}
`,
  );
  // ssh finds ~/.ssh through the password file, not $HOME.
  const ssh = execFileSync('sh', ['-c', 'command -v ssh']).toString().trim();
  mkdirSync(at('bin'));
  writeFileSync(at('bin/ssh'), `#!/bin/sh\nexec ${ssh} -F ${at('config')} "$@"\n`, { mode: 0o755 });
  // As root, sshd will not start without the empty folder that it confines itself to.
  if (process.getuid() === 0) mkdirSync('/run/sshd', { recursive: true });

  const server = spawn(SSHD, ['-D', '-e', '-f', at('sshd_config')], { stdio: ['ignore', 'ignore', 'pipe'] });
  let log = '';
  await new Promise((resolve, reject) => {
    server.stderr.on('data', (text) => {
      log += text;
      if (log.includes('Server listening')) resolve();
    });
    server.on('exit', () => reject(new Error(`sshd did not start: ${log}`)));
  });
  return {
    env: { ...process.env, PATH: `${at('bin')}:${process.env.PATH}` },
    logins: () => log.match(/Accepted publickey/g)?.length ?? 0,
    /** Kills this server's own connection processes, as a crash of the machine would. */
    dropConnections() {
      for (const pid of connectionsOf(server.pid)) process.kill(pid, 'SIGKILL');
    },
    stop: () => void server.kill(),
  };
}
