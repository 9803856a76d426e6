// biome-ignore lint/suspicious/noControlCharactersInRegex: control characters are what must be shown, not obeyed
const CONTROLS = /[\x00-\x08\x0b-\x1f\x7f-\x9f]/g;

/** Text from a program must not drive the user's terminal. */
export const plainText = (text: string) =>
  text.replace(CONTROLS, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`);

/** Prints a subcommand's result: one JSON object with `--json`, else the lines. */
export function printResult(options: { json?: boolean }, result: object, lines: () => string[]): void {
  showProgress('');
  process.stdout.write(`${options.json ? JSON.stringify({ version: 1, ...result }) : plainText(lines().join('\n'))}\n`);
}

let progressHeld = false;
let progressShown = false;

/** A program that shares the terminal must not have its lines written over. Gives how to undo this. */
export function holdProgress(): () => void {
  showProgress('');
  progressHeld = true;
  return () => {
    progressHeld = false;
  };
}

/** One line that rewrites itself, and only on a terminal. */
export function showProgress(text: string): void {
  if (!process.stderr.isTTY || progressHeld || !(text || progressShown)) return;
  process.stderr.write(`\r\x1b[K${plainText(text).slice(0, process.stderr.columns - 1)}`);
  progressShown = text !== '';
}

/** A warning or an error, on standard error. */
export function printNotice(text: string): void {
  process.stderr.write(`warplens: ${plainText(text)}\n`);
}
