/** The engine allows calls just before whatever may change the program: a resume, a write, a console command. */
export const beginsStop = (command) => /^-exec-run\b|^-gdb-set may-call-functions on$/.test(command);

const DUMPED_FILE = /(?<=\b(?:dump|append) (?:binary )?(?:value|memory) )\S+/;
const CREATES_VARIABLE = /^-var-create "?([^\s"]+)"? (.*)$/;
const SHAPING_SETTING = /^(?:-gdb-set |-interpreter-exec console "set )(cuda coalescing|print [\w-]+) ([^"]*)/;

export const cudaFocusIn = (line) => /CudaFocus=\{[^}]*\}/.exec(line)?.[0];

/** The file that a command has cuda-gdb write. */
export const dumpedFile = (command) => DUMPED_FILE.exec(command)?.[0];

/**
 * Where a conversation stands: which stop, thread and frame an answer belongs to. The recorder and the player each
 * feed one with the commands in the order that cuda-gdb ran them.
 */
export class Position {
  stop = 0;
  thread = '';
  frame = 0;
  private readonly settings = new Map();
  /** What each variable object was made from. */
  private readonly variables = new Map();

  get place() {
    const { stop, thread, frame } = this;
    return { stop, thread, frame, settings: [...this.settings].sort().join(' ') };
  }

  /** The command without the names that a run makes up, and the variable object that it is about, if any. */
  describe(command) {
    const created = CREATES_VARIABLE.exec(command);
    if (created) return { key: `-var-create ${created[2]}`, variable: created[1] === '-' ? undefined : created[1] };
    const words = command.startsWith('-var-') ? command.split(/([\s".]+)/) : [];
    const at = words.findIndex((word) => this.variables.has(word));
    if (at < 0) return { key: command.replace(DUMPED_FILE, 'FILE') };
    return { key: words.with(at, `{${this.variables.get(words[at])}}`).join(''), variable: words[at] };
  }

  /** A line that cuda-gdb sent of its own accord. */
  heard(line) {
    if (line.startsWith('*stopped')) this.moveTo(line, /\bthread-id="(\d+)"/);
  }

  /** `reply` has no token. */
  answered(command, reply) {
    if (beginsStop(command)) this.stop++;
    if (command.startsWith('-cuda-info-')) this.frame = 0;
    if (reply.startsWith('^error')) return;
    if (/^-(cuda-focus-switch|thread-select|target-select)\b/.test(command)) this.moveTo(reply, /thread-id="(\d+)"/);
    if (command.startsWith('-stack-select-frame ')) this.frame = Number(command.split(' ')[1]);
    const setting = SHAPING_SETTING.exec(command);
    if (setting) this.settings.set(setting[1], setting[2]);
    const created = CREATES_VARIABLE.exec(command);
    if (created) this.variables.set(createdName(reply), created[2]);
  }

  private moveTo(line, hostThread) {
    const gpu = /device="(\d+)",sm="(\d+)",warp="(\d+)",lane="(\d+)"/.exec(cudaFocusIn(line) ?? '');
    const host = hostThread.exec(line);
    if (!gpu && !host) return;
    this.thread = gpu ? `lane ${gpu.slice(1).join(',')}` : `host ${host[1]}`;
    this.frame = 0;
  }
}

export const createdName = (reply) => /^\^done,name="([^"]+)"/.exec(reply)?.[1];

export const VARIABLE_MARK = '$VARIABLE';

export const renameVariable = (line, from, to) =>
  line.replaceAll(`name="${from}"`, () => `name="${to}"`).replaceAll(`name="${from}.`, () => `name="${to}.`);
