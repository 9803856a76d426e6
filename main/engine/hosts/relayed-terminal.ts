import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Transform } from 'node:stream';
import { WarplensError } from '../../../protocol/errors';
import type { Host, HostTerminal } from './host';
import { run } from './run';

/**
 * Prints the path of a terminal on standard error, then relays it. coreutils cannot unlock a pseudo-terminal, so this
 * borrows Perl for two ioctls, or else util-linux's `script`. With neither, the program gets two pipes in "$1".
 * The input ends when the connection is lost, and the reader must end with it.
 */
const TERMINAL = `
unlock='$n = pack "i", 0; ioctl STDIN, 0x40045431, $n and ioctl STDIN, 0x80045430, $n or exit 1; print unpack "i", $n'
if { command exec 5<>/dev/ptmx && number=$(perl -e "$unlock" <&5) && command exec 6<>/dev/pts/$number; } 2>/dev/null; then
  stty rows 30 cols 120 <&6
  echo /dev/pts/$number >&2
  cat <&5 &
  cat >&5
  kill $!
elif SHELL=/bin/sh script -qc true /dev/null </dev/null >/dev/null 2>&1; then
  mkfifo "$1/name"
  head -n 1 "$1/name" >&2 &
  # Not exec: script spins when a child that it did not start exits.
  SHELL=/bin/sh script -qfc "trap '' INT QUIT TSTP; stty rows 30 cols 120; tty >$1/name; exec sleep 2147483647" /dev/null
else
  mkfifo "$1/out" "$1/in"
  exec 5<>"$1/out" 6<>"$1/in"
  echo "$1/out $1/in" >&2
  cat <&5 &
  cat >&6
  kill $!
fi`;

/** What gdb prints when the terminal already belongs to `script`, or is a pipe. */
const NOT_CONTROLLING = /^(?:&"|)warning: GDB: Failed to set controlling terminal[^\n]*\n/;

/** A terminal that needs only a shell on the host. */
export async function openRelayedTerminal(host: Host): Promise<HostTerminal> {
  // In a subshell: the leader of a session would take the terminal as its own, and the program could not.
  const relay = host.spawn({ program: 'sh', args: ['-c', `(${TERMINAL}; exit); exit`, 'sh', await host.scratch()] });
  const [line] = await Promise.race([
    once(createInterface(relay.stderr), 'line'),
    relay.exited.then(({ error }) => (error ? Promise.reject(error) : [''])),
  ]);
  const [, path, inputPath] = /^(\/\S+)(?: (\/\S+))?$/.exec(String(line)) ?? [];
  if (!path) {
    const remedy = 'Check that /dev/pts is mounted there, and that TMPDIR is writable.';
    throw new WarplensError('unsupported', `No terminal can be opened on ${host.label}.`, remedy, String(line));
  }
  const output = new Transform({
    transform(chunk: Buffer, _encoding, done) {
      const text = chunk.toString('latin1').replace(NOT_CONTROLLING, '');
      done(null, Buffer.from(inputPath ? text.replaceAll('\n', '\r\n') : text, 'latin1'));
    },
  });
  return {
    path,
    inputPath,
    output: relay.stdout.pipe(output),
    write: (text) => relay.stdin.write(inputPath ? text.replaceAll('\r', '\n') : text),
    resize: (columns, rows) =>
      void run(host, { program: 'stty', args: ['-F', path, 'cols', String(columns), 'rows', String(rows)] }),
    close: () => relay.kill(),
  };
}
