// A command prefix that stands for a network: node relay.mjs ROUND_TRIP_MS COMMAND...
import { spawn } from 'node:child_process';

const [roundTripMs, program, ...args] = process.argv.slice(2);
const later = (work) => setTimeout(work, Number(roundTripMs) / 2);
const child = spawn(program, args, { stdio: ['pipe', 'pipe', 'inherit'] });
process.stdin
  .on('data', (chunk) => later(() => child.stdin.write(chunk)))
  .on('end', () => later(() => child.stdin.end()));
child.stdout.on('data', (chunk) => later(() => process.stdout.write(chunk)));
child.on('close', () => later(() => process.stdin.destroy()));
