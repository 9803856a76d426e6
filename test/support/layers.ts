/** For layers.cu: frames of a thread that is four calls deep, each with an expression and its text in the thread `id`. */
export function layersMeanings(frames, threadsPerBlock) {
  const levels = (name) => frames.filter((frame) => frame.function === name).map(({ level }) => level);
  const [[wait], descend, [kernel]] = ['wait', 'descend', 'layers'].map(levels);
  const x = (id) => id % threadsPerBlock;
  const own = (depth, id) => 2n ** 54n + BigInt(1_000_000 * depth + id);
  // The others have only two or three calls of it.
  const inCall = (depth, textOf) => (id) => (depth <= 1 + (id % 3) ? textOf(id) : 'error');
  const particle = (id) =>
    `{at = {x = ${id / 2}, y = -1}, charge = ${-x(id)}, alive = ${id % 2 === 0}, phase = ${['solid', 'liquid', 'gas'][id % 3]}}`;
  return [
    [wait, 'inner', (id) => 5 * id],
    ...descend.flatMap((level, depth) => [
      [level, 'depth', inCall(depth, () => depth)],
      [level, 'own', inCall(depth, (id) => own(depth, id))],
    ]),
    [descend[1], 'share', (id) => id / 4],
    [kernel, 'id', (id) => id],
    [kernel, 'particle', particle],
    [kernel, '(float)half', (id) => x(id) / 4],
    [kernel, '+byte', (id) => id % 256],
    [kernel, 'a + b + c + d + e + f + g + h + i + j + k + l + m + n', (id) => 14 * id + 98],
    [kernel, 'tile[threadIdx.x] + table[id % 4]', (id) => 7 * id + 10 * (1 + (id % 4))],
  ].map(([level, expression, expected]) => [level, expression, (id) => String(expected(id))]);
}
