import { anyOf, hasEffect } from './expected';
import { cudaFocusIn } from './position';

/** The answer is the same at every stop, or the engine asks whenever it gets round to it. */
const ANY_STOP = anyOf(
  'gdb-|break-|dprintf-|file-|symbol-|info-|list-|enable-|environment-|complete|data-disassemble|data-list-register-names',
  'set (?!var)|python exec|show |list |disassemble |info (line|symbol|source|address|scope|functions)',
);
/** Asked with the focus wherever the last query left it. */
const ANY_THREAD = anyOf(
  'cuda-focus-switch|warplens-read-lanes|cuda-info-(devices|kernels|contexts|blocks|threads|\\w+ \\w)|thread-|target-|exec-(continue|run|interrupt)',
  'sharedlibrary|gcore|mem 0x|delete mem|info (cuda \\w+ \\w|proc|shared|threads|files)|dump .*@(global|generic)',
);
const ANY_FRAME = /^-(stack-(list-frames|select-frame|info-depth)|cuda-)/;
/** What needs no recording, since it changes nothing that a replay can see. */
const ALWAYS_DONE = anyOf(
  'gdb-set |var-delete |exec-interrupt|stack-select-frame 0$',
  'set (cuda|print|max-value-size|mem |breakpoint auto-hw)|mem 0x|delete mem',
);

/** Hands out the recorded items of a question in their order, and the last one from then on. */
export class InOrder {
  private readonly used = new WeakSet();

  /** Among the items, those whose list of `distances` is least. */
  next(items, distances) {
    const compare = (a, b) => a.map((distance, at) => distance - b[at]).find((difference) => difference !== 0) ?? 0;
    const [least] = items.map(distances).sort(compare);
    const nearest = items.filter((item) => compare(distances(item), least) === 0);
    const item = nearest.find((candidate) => !this.used.has(candidate)) ?? nearest.at(-1);
    if (item) this.used.add(item);
    return item;
  }
}

/** Finds what cuda-gdb said to a command at a place. It never answers for one thread with another's values. */
export class Answers {
  private readonly byCommand = new Map();
  private readonly inOrder = new InOrder();

  /** What is asked for is taken out of the set `unasked`. */
  constructor(
    private readonly exchanges,
    private readonly unasked,
  ) {
    for (const exchange of exchanges) {
      if (!this.byCommand.has(exchange.command)) this.byCommand.set(exchange.command, []);
      this.byCommand.get(exchange.command).push(exchange);
    }
  }

  find(command, place) {
    const anyStop = ANY_STOP.test(command);
    const anyThread = anyStop || ANY_THREAD.test(command) || !command.startsWith('-');
    const anyFrame = anyThread || ANY_FRAME.test(command);
    const candidates = (this.byCommand.get(command) ?? []).filter(
      ({ stop, thread, frame }) =>
        (stop === place.stop || (anyStop && !ALWAYS_DONE.test(command))) &&
        (anyThread || thread === place.thread) &&
        (anyFrame || frame === place.frame),
    );
    const recorded = this.inOrder.next(candidates, ({ stop, thread, settings }) => [
      Number(thread.slice(0, 4) !== place.thread.slice(0, 4)),
      Math.abs(stop - place.stop),
      Number(settings !== place.settings),
      Number(!anyStop && thread !== place.thread),
    ]);
    const waiting = candidates.filter((candidate) => this.unasked.has(candidate));
    for (const asked of hasEffect(command) ? waiting.slice(0, 1) : waiting) this.unasked.delete(asked);
    if (command === '-gdb-exit') return { events: [...(recorded?.events ?? []), { exit: { code: 0 } }] };
    const listing = this.sameFunction(command);
    const known = recorded ?? listing;
    if (known) return known;
    const reply = ALWAYS_DONE.test(command) ? '^done' : this.move(command, place);
    return reply && { events: [{ reply }] };
  }

  /** Any address of a function gives the same listing, and whoever asks first picks the address. */
  private sameFunction(command) {
    const [, digits, mode] = /^-data-disassemble -a 0x(\w+)( .*)$/.exec(command) ?? [];
    const holds = ({ reply }) => reply?.includes(`address="0x${digits.padStart(16, '0')}"`);
    const lists = (asked) => asked.startsWith('-data-disassemble -a ') && asked.endsWith(mode);
    const listings = digits ? this.exchanges.filter(({ command, events }) => lists(command) && events.some(holds)) : [];
    for (const listing of listings) this.unasked.delete(listing);
    return listings[0];
  }

  /** A move to any thread or frame that was seen at this stop. */
  private move(command, place) {
    const here = this.exchanges.filter(({ stop }) => stop === place.stop);
    const [verb, number] = command.split(' ');
    if (verb === '-stack-select-frame')
      return here.some(({ thread, frame }) => thread === place.thread && frame === Number(number)) && '^done';
    if (verb === '-thread-select')
      return here.some(({ thread }) => thread === `host ${number}`) && `^done,new-thread-id="${number}"`;
    if (verb !== '-cuda-focus-switch') return undefined;
    const wanted = [...command.matchAll(/ (\w+) (\S+)/g)].map(
      ([, name, value]) => `${name.replace(/^(block|thread)$/, '$1Idx')}="${value}"`,
    );
    // `-exec-run` is filed under the stop before the one that it leads to.
    const leadsHere = ({ command, stop }) => command.startsWith('-exec-run') && stop === place.stop - 1;
    const focus = [...here, ...this.exchanges.filter(leadsHere)]
      .flatMap(({ events }) => events.map(({ line, reply }) => cudaFocusIn(line ?? reply ?? '')))
      .find((seen) => seen && !seen.includes('invalid') && wanted.every((part) => seen.includes(part)));
    return focus && `^done,${focus}`;
  }
}
