import { foldName } from '../../../../common/names';
import { formatLocation } from '../../../../common/paths';
import { evaluateCommand } from '../../../../gdbmi/commands';
import { text, tuples } from '../../../../gdbmi/records';
import type { ThreadRef } from '../../../../protocol/coordinates';
import { toProblem, WarplensError } from '../../../../protocol/errors';
import type { Frame } from '../../../../protocol/session';
import type { Value } from '../../../../protocol/values';
import { mayBeMisread, rereadAt } from '../../backends/cuda-gdb/caller-variables';
import type { TransactionOptions } from '../../backends/cuda-gdb/connection';
import { namesIn } from '../../backends/cuda-gdb/expression-names';
import { firstUserFrame } from '../../backends/cuda-gdb/frames';
import { isInMemory, splitType } from '../../backends/cuda-gdb/printed-types';
import { fieldsOf, tryVisit } from '../../backends/cuda-gdb/visit';
import type { Stop } from '../../control/stop';
import { registersOf } from '../registers';
import type { Sample } from './stacks';

/** How threads with one call stack get their value. */
export interface Plan {
  /** The addresses of the frames that the plan rests on. Empty if any thread at this instruction has them. */
  callers: string[];
  read: { level: number; expression: string } | { instead: Value };
  /** Whose locals it reads. */
  function?: string;
  /** Whether it reads a local that lives in a register. */
  inRegisters?: boolean;
  /** Why a value of 0 may not be true. */
  doubtOfZero?: string;
}

/** What an expression means in one frame. */
interface Meaning {
  frame: Frame;
  /** The types of the frame's locals that have one of the expression's names; a name that is declared twice has two. */
  locals: Map<string, string[]>;
  /** Whether any other name may be a member of `this`. */
  inMethod: boolean;
  /** Why the frame does not know the expression. */
  unknown?: string;
  isReference: boolean;
}

interface Visit {
  thread: ThreadRef;
  commands: string[];
  replies?: ReturnType<typeof tryVisit>;
}

const PROBES_PER_TURN = 4;
const UNKNOWN_NAME = /^No (symbol|type|struct type|enum type) /;
const MALFORMED = /^(A syntax error|Invalid (character|number)|Unmatched|Unterminated|Junk after)/;
/** Every kernel has this many general registers. */
const MIN_REGISTERS = 16;

const mayBeLacking = (register: string) => /^R\d+$/.test(register) && Number(register.slice(1)) >= MIN_REGISTERS;
const sameFunction = (a: Frame, b: Frame) => a.function === b.function && a.file === b.file;
const usesLocals = ({ locals, inMethod }: Meaning) => locals.size > 0 || inMethod;
const signature = ({ locals }: Meaning) =>
  JSON.stringify([...locals].map(([name, types]) => [name, types.map((type) => splitType(type).type)]));

/** Decides in which frame of each thread an expression means what the user means. */
export class Planner {
  private readonly names: string[];
  private readonly registers: string[];
  private readonly meanings = new Map<string, Promise<Meaning>>();
  private readonly plans = new Map<string, Promise<Plan>>();
  private readonly waiting: Visit[] = [];
  /** The stack in which the user wrote the expression, from the selected frame outwards. */
  private origin: Sample | undefined;
  private wanted: Promise<Meaning | undefined> | undefined;

  constructor(
    private readonly stop: Stop,
    private readonly expression: string,
    private readonly options: TransactionOptions,
  ) {
    ({ names: this.names, registers: this.registers } = namesIn(expression));
  }

  anchor({ thread, stack }: Sample, level: number): void {
    if (this.names.length > 0) this.origin = { thread, stack: stack.slice(level) };
  }

  /** `stack` is that of `thread`. */
  plan(thread: ThreadRef, stack: Frame[]): Promise<Plan> {
    const key = stack.map(({ address }) => address).join();
    const plan = this.plans.get(key) ?? this.decide(thread, stack);
    this.plans.set(key, plan);
    return plan;
  }

  private async decide(thread: ThreadRef, stack: Frame[]): Promise<Plan> {
    const [top] = stack;
    if (!top)
      return { callers: [], read: { instead: { state: 'unreadable', reason: 'Its call stack cannot be read.' } } };
    const lacking = await this.lackingRegister(thread);
    if (lacking) return { callers: [], read: refusal(`The kernel has no register ${lacking}.`) };
    const { found, depth } = await this.search(thread, stack);
    // Inlined frames share their caller's address, so they follow from the instruction alone.
    const callers =
      stack[depth]?.address === top.address ? [] : stack.slice(0, depth + 1).map(({ address }) => address);
    if (typeof found === 'string') return { callers, read: refusal(found) };
    const { frame, locals } = found;
    if (this.registers.length > 0 && frame.address !== top.address) {
      return { callers, read: refusal(`It is inside a call from ${nameOf(frame)}, which has other registers.`) };
    }
    return {
      callers,
      read: await this.readingIn(thread, found),
      doubtOfZero: this.doubtOfZero(),
      function: usesLocals(found) ? frame.function : undefined,
      inRegisters: found.inMethod || [...locals.values()].some(([type = '']) => !isInMemory(splitType(type).space)),
    };
  }

  private async readingIn(thread: ThreadRef, { frame, locals, inMethod, isReference }: Meaning): Promise<Plan['read']> {
    const atRisk = inMethod || [...locals.values()].some(([type = '']) => mayBeMisread(type));
    try {
      const scope = { thread, frame: frame.level };
      const expression = atRisk ? await rereadAt(this.stop, scope, this.expression, this.options) : this.expression;
      // A reference prints as its address.
      return { level: frame.level, expression: isReference ? `*&(${expression})` : expression };
    } catch (error) {
      const { code, message } = toProblem(error);
      if (code !== 'unsupported') throw error;
      return { instead: { state: 'unreadable', reason: message } };
    }
  }

  /** The frame to read in or why there is none, and how many callers had to be looked at to tell. */
  private async search(thread: ThreadRef, stack: Frame[]): Promise<{ found: Meaning | string; depth: number }> {
    const outermost = stack.length - 1;
    const withLines = stack.filter(({ file }) => file);
    const frames = this.names.length === 0 || withLines.length === 0 ? stack.slice(0, 1) : withLines;
    this.wanted ??= this.meaningAtOrigin();
    // The innermost frame is nearly always needed, so it is probed in the same round trip.
    const [wanted] = await Promise.all([this.wanted, frames[0] && this.meaningIn(thread, frames[0])]);
    const own = wanted && frames.find((frame) => sameFunction(frame, wanted.frame));
    if (wanted && own) {
      const meaning = await this.meaningIn(thread, own);
      if (signature(meaning) === signature(wanted)) return { found: meaning, depth: own.level };
      if (usesLocals(wanted))
        return { found: `Out of scope or hidden at ${placeOf(own)}, where the thread is.`, depth: own.level };
    }
    if (wanted && usesLocals(wanted)) {
      const where = nameOf(firstUserFrame(stack) ?? wanted.frame);
      return { found: `The thread is in ${where}, not in ${nameOf(wanted.frame)}.`, depth: outermost };
    }
    // Without a frame of the user's to go by, a caller's local is likelier to be meant than a global that it hides.
    let fallback: Meaning | string | undefined;
    for (const frame of frames) {
      const meaning = await this.meaningIn(thread, frame);
      const fits = wanted || this.names.length === 0 ? !usesLocals(meaning) : usesLocals(meaning);
      if (fits && !meaning.unknown) return { found: meaning, depth: frame.level };
      if (wanted) fallback = meaning.unknown ?? `A local variable hides the global one at ${placeOf(frame)}.`;
      else if (typeof fallback !== 'object') fallback = meaning.unknown ?? meaning;
    }
    return { found: fallback ?? 'The thread has no frame.', depth: outermost };
  }

  /** What the expression means in the user's own frame, if that or a caller knows it. */
  private async meaningAtOrigin(): Promise<Meaning | undefined> {
    if (!this.origin) return undefined;
    for (const frame of this.origin.stack.filter(({ file }) => file)) {
      const meaning = await this.meaningIn(this.origin.thread, frame);
      if (!meaning.unknown) return meaning;
    }
    return undefined;
  }

  private meaningIn(thread: ThreadRef, frame: Frame): Promise<Meaning> {
    const key = `${frame.level} ${frame.address} ${frame.function}`;
    const meaning = this.meanings.get(key) ?? this.probe(thread, frame);
    this.meanings.set(key, meaning);
    return meaning;
  }

  private async probe(thread: ThreadRef, frame: Frame): Promise<Meaning> {
    const commands = [`-stack-select-frame ${frame.level}`, evaluateCommand(this.expression)];
    if (this.names.length > 0) commands.push('-stack-list-variables --simple-values');
    const [selected, value, variables] = (await this.visitInCompany(thread, commands)) ?? [];
    const failure = value?.status === 'rejected' ? toProblem(value.reason).message : '';
    if (MALFORMED.test(failure))
      throw new WarplensError('bad-input', failure, 'Write a C++ expression, such as data[i] > 0.');
    const rows = tuples(fieldsOf(variables), 'variables');
    const typesOf = (name: string) => rows.filter((row) => row.name === name).map((row) => text(row, 'type') ?? '');
    const locals = new Map(
      this.names.map((name) => [name, typesOf(name)] as const).filter(([, types]) => types.length > 0),
    );
    return {
      frame,
      locals,
      inMethod: locals.size < this.names.length && typesOf('this').length > 0,
      unknown: !fieldsOf(selected) ? 'Its frame cannot be read.' : UNKNOWN_NAME.test(failure) ? failure : undefined,
      isReference: text(fieldsOf(value), 'value')?.startsWith('@0x') ?? false,
    };
  }

  /** The parts of a divergent warp are probed at the same moment, and share a round trip. */
  private async visitInCompany(thread: ThreadRef, commands: string[]) {
    const own: Visit = { thread, commands };
    this.waiting.push(own);
    await this.stop.exclusive((tx) => {
      const visits = this.waiting.splice(0, PROBES_PER_TURN);
      for (const visit of visits) visit.replies = tryVisit(tx, visit.thread, visit.commands);
      return Promise.all(visits.map(({ replies }) => replies));
    }, this.options);
    return own.replies;
  }

  /** 12.4 lists all registers, whether the kernel has them or not; 12.9 does not. */
  private doubtOfZero(): string | undefined {
    const version = this.stop.session.state.debugger?.version ?? '';
    const name = /^12\.[4-8]$/.test(version) && this.registers.find(mayBeLacking);
    return name ? `cuda-gdb ${version} also gives 0 if the kernel has no register ${name}.` : undefined;
  }

  /** A register that the kernel does not have reads as 0. */
  private async lackingRegister(thread: ThreadRef): Promise<string | undefined> {
    const doubtful = this.registers.filter(mayBeLacking);
    if (doubtful.length === 0) return undefined;
    const present = await registersOf(this.stop, thread, this.options.signal);
    return doubtful.find((name) => !present.some((register) => register.name === name));
  }
}

const refusal = (reason: string) => ({ instead: { state: 'error', reason } as const });
const nameOf = (frame: Frame) => foldName(frame.function ?? frame.address);
const placeOf = (frame: Frame) =>
  frame.file && frame.line ? formatLocation({ file: frame.file, line: frame.line }) : nameOf(frame);
