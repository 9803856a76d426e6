import { splitWords } from '../../../../common/shell-words';
import { machineName } from '../../../../common/target-names';
import { WarplensError } from '../../../../protocol/errors';
import type { Connection } from '../../../../protocol/target';
import type { Command } from '../host';

/** ssh hands the name to the shell of a ProxyCommand, so it may hold nothing that a shell acts on. */
const DESTINATION = /^(?:ssh:\/\/)?[\p{L}\p{N}_[:][\p{L}\p{N}_.@:%+[\]-]*$/u;

/** The command whose standard input and output are those of `sh` on the other machine. */
export function transportCommand(connection: Connection): Command {
  if (connection.kind === 'prefix') {
    const [program, ...args] = splitWords(connection.command, 'the command prefix');
    if (!program) throw new WarplensError('bad-input', 'The command prefix is empty.', 'Try docker exec -i NAME.');
    return { program, args: [...args, 'sh'] };
  }
  const { host } = connection;
  if (!DESTINATION.test(host) || /^[^:]+:\d+$/.test(host) || host.includes('@-')) {
    throw new WarplensError(
      'bad-input',
      `"${host}" is not the name of a machine.`,
      'Write HOST, USER@HOST or ssh://USER@HOST:PORT, and put other options in ~/.ssh/config.',
    );
  }
  return {
    program: 'ssh',
    args: ['-T', '-o', 'RemoteCommand=none', '-o', 'ClearAllForwardings=yes', '--', host, 'sh'],
  };
}

const CAUSES: [words: RegExp, cause: string, remedy: string][] = [
  [/Could not resolve hostname/, 'no machine has that name', 'Check the name, your ~/.ssh/config and your VPN.'],
  [/Connection refused/, 'it refused the connection', 'Check that its ssh server runs, and on which port.'],
  [/timed out|No route to host|is unreachable/, 'it does not answer', 'Check that it is up, and your network or VPN.'],
  [
    /IDENTIFICATION HAS CHANGED/,
    'its host key has changed',
    'Ask its administrator why, before you remove the old key with ssh-keygen -R.',
  ],
  [/Host key verification failed/, 'its host key is not trusted', 'Connect once with ssh, and check the fingerprint.'],
  [/Permission denied \(|Too many authentication/, 'it refused the login', 'Check the user name, key or password.'],
  [/not a TTY|opens a terminal/, 'the command asks for a terminal', 'Leave out -t or --pty, and keep -i.'],
  [/part of coreutils/, 'it lacks coreutils', 'Install coreutils there.'],
  [/no temporary folder/, 'it has no writable temporary folder', 'Make /tmp writable there, or set TMPDIR.'],
  [
    /^(?:\/usr\/bin\/env: \S+: No such file or directory|\S+: spawn \S+ ENOENT)$/,
    'the command is not installed here',
    'Install it, or check its name.',
  ],
];

/** `words` are all that the transport said before it ended. */
export function explainNoConnection(connection: Connection, words = ''): WarplensError {
  const fallback =
    words === ''
      ? ['the command ended without a word', 'It must pass its input on to a shell: docker and kubectl need -i.']
      : ['the command failed', 'Fix what it reports.'];
  const [cause, remedy] = CAUSES.find(([pattern]) => pattern.test(words))?.slice(1) ?? fallback;
  return new WarplensError('connection-lost', `Cannot reach ${machineName(connection)}: ${cause}.`, `${remedy}`, words);
}
