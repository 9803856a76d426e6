/** Stands for the checkout, which lies elsewhere on every machine. */
const ROOT_MARK = '/WARPLENS-ROOT';
export const TERMINAL_PATH = '/dev/pts/0';

/** Each session's scratch folder is named by how many debuggers came before it. */
export const scratchMark = (debuggers) => `/tmp/warplens-scratch-${debuggers}`;
export const isScratch = (path) => path.startsWith('/tmp/warplens-scratch-');

const pattern = (text) => text.replace(/[^\w/]/g, '\\$&');

/** Takes out of a text what differs from run to run, and what must not be stored. */
export class Scrubber {
  private readonly replacements;

  constructor(private readonly root) {
    const secrets = Object.entries(process.env)
      .filter(([name, value]) => /KEY|TOKEN|SECRET|PASS|CREDENTIAL/i.test(name) && value.length >= 8)
      .map(([, value]) => [value, 'REMOVED']);
    this.replacements = [
      [new RegExp(`(?<![\\w/.-])${pattern(root)}(?![\\w.-])`, 'g'), ROOT_MARK],
      [/\/[\w./+-]*\/warplens-tests\/\w{6}/g, '/tmp/warplens-tests/folder'],
      [/\/dev\/pts\/\d+/g, TERMINAL_PATH],
      ...secrets,
    ];
  }

  addScratch(folder, mark) {
    this.replacements.unshift([folder, mark]);
  }

  hide(text) {
    return this.replacements.reduce((result, [from, to]) => result.replaceAll(from, to), text);
  }

  restore(text) {
    return text.replaceAll(ROOT_MARK, this.root);
  }

  /** The environment is no part of it. */
  commandKey({ program, args = [] }) {
    return this.hide([isDebugger({ args }) ? 'cuda-gdb' : program, ...args].join(' '));
  }
}

export const isDebugger = ({ args = [] }) => args.some((arg) => arg.startsWith('--interpreter=mi'));
