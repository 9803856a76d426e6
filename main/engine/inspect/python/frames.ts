import type { PythonFrame } from '../../record/trace';
import type { Interpreter, Layout } from './interpreter';
import { lineFromLocations, lineFromPairs } from './lines';
import type { ProcessMemory } from './memory';

// The same in every known version.
const OBJECT_TYPE = 8;
const OBJECT_LENGTH = 16;
const BYTES_DATA = 32;
const STRING_STATE = 32;
const COMPACT = 1 << 5;
const ASCII = 1 << 6;
const OWNED_BY_GENERATOR = 1;
const OWNED_BY_INTERPRETER = 3;
const POINTER_TAGS = 4;

const MAX_FRAMES = 2000;

async function stringAt(layout: Layout, memory: ProcessMemory, string: number): Promise<string> {
  const state = await memory.int(string + STRING_STATE);
  const width = (state >> 2) & 7;
  if (!(state & COMPACT)) return '';
  const length = await memory.word(string + OBJECT_LENGTH);
  const data = await memory.bytes(string + (state & ASCII ? layout.asciiSize : layout.unicodeSize), length * width);
  const points = Array.from({ length: data.length / width }, (_, at) => data.readUIntLE(at * width, width));
  // Python keeps the bytes of a path that it could not decode as these surrogates.
  const encoded = (point: number) =>
    point >= 0xdc80 && point <= 0xdcff ? Buffer.of(point & 0xff) : Buffer.from(String.fromCodePoint(point));
  return Buffer.concat(points.map(encoded)).toString();
}

/** Undefined for one that a traceback leaves out too: the interpreter's own, or one that has not begun. */
async function frameAt({ layout, codeType }: Interpreter, memory: ProcessMemory, frame: number) {
  const [owner = 0] = layout.owner < 0 ? [] : await memory.bytes(frame + layout.owner, 1);
  if (owner >= OWNED_BY_INTERPRETER) return undefined;
  const tagged = await memory.word(frame + layout.code);
  const code = tagged - (tagged % POINTER_TAGS);
  if ((await memory.word(code + OBJECT_TYPE)) !== codeType) return undefined;
  const isOld = layout.minor === 10;
  const instruction = isOld
    ? await memory.int(frame + layout.instruction)
    : ((await memory.word(frame + layout.instruction)) - code - layout.codeSize) / 2;
  if (!isOld && owner !== OWNED_BY_GENERATOR && instruction < (await memory.int(code + layout.firstTraceable)))
    return undefined;
  const table = await memory.word(code + layout.lineTable);
  const [file, name, firstLine, lines] = await Promise.all([
    memory.word(code + layout.file).then((string) => stringAt(layout, memory, string)),
    memory.word(code + layout.name).then((string) => stringAt(layout, memory, string)),
    memory.int(code + layout.firstLine),
    memory.word(table + OBJECT_LENGTH).then((length) => memory.bytes(table + BYTES_DATA, length)),
  ]);
  const line = instruction < 0 ? firstLine : (isOld ? lineFromPairs : lineFromLocations)(lines, firstLine, instruction);
  return { file, function: name, line };
}

/** Of a thread state, innermost first. Undefined stands for the rest of a very deep stack. */
export async function framesOf(interpreter: Interpreter, memory: ProcessMemory, state: number) {
  const { layout } = interpreter;
  const frames: (PythonFrame | undefined)[] = [];
  let frame = await memory.word(state + layout.topFrame);
  if (frame !== 0 && layout.cFrameTop >= 0) frame = await memory.word(frame + layout.cFrameTop);
  for (let depth = 0; frame !== 0; depth++) {
    if (depth === MAX_FRAMES) return [...frames, undefined];
    const found = await frameAt(interpreter, memory, frame);
    if (found) frames.push(found);
    frame = await memory.word(frame + layout.previous);
  }
  return frames;
}
