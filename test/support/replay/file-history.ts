/**
 * A file is recorded as what was seen of it, and when: `{clock, info}`, `{clock, offset, bytes, last}`,
 * `{clock, real}`, `{clock, names}` or `{clock, missing}`. So a log that grows can be read back in other pieces, and
 * polled more or less often, than it was live.
 */
export class FileHistory {
  private readonly past;

  /** With `foresee`, a file that was first looked at later is taken to have been the same earlier. */
  constructor(
    private readonly observations,
    clock,
    foresee,
  ) {
    const past = observations.filter((observation) => observation.clock <= clock);
    this.past = foresee ? [...observations.slice(past.length).reverse(), ...past] : past;
  }

  get exists() {
    return this.past.length > 0 && !this.past.at(-1).missing;
  }

  latest(field) {
    return this.exists ? this.past.findLast((observation) => field in observation)?.[field] : undefined;
  }

  get info() {
    if (!this.exists) return undefined;
    const info = this.latest('info') ?? this.observations.find((observation) => observation.info)?.info;
    return info && { ...info, size: info.size > 0 || this.size < Infinity ? this.size : 0 };
  }

  /** Undefined if some of the bytes were never read. */
  read(offset, length) {
    const wanted = Math.max(0, Math.min(length, this.size - offset));
    const pieces = [...this.observations, ...this.past].filter((observation) => observation.bytes);
    let covered = offset;
    for (const piece of pieces.toSorted((a, b) => a.offset - b.offset)) {
      if (piece.offset <= covered) covered = Math.max(covered, piece.offset + piece.bytes.length);
    }
    if (covered < offset + wanted) return undefined;
    const result = Buffer.alloc(wanted);
    for (const piece of pieces) {
      const from = Math.max(offset, piece.offset);
      if (from < offset + wanted) result.write(piece.bytes.slice(from - piece.offset), from - offset, 'latin1');
    }
    return result;
  }

  private get size() {
    return this.past.reduce((size, { info, offset, bytes, last }) => {
      // Files under /proc say that they are empty.
      if (info) return info.size > 0 || size === Infinity ? info.size : size;
      if (bytes === undefined) return size;
      return last ? offset + bytes.length : Math.max(size, offset + bytes.length);
    }, Infinity);
  }
}
