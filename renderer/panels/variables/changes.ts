/** Remembers what each row showed at the previous halt. A row's key names its thread and function, so threads never compare. */
export class Changes {
  private halt: string | undefined;
  private previous = new Map<string, string>();
  private current = new Map<string, string>();

  /** Records a value of the given halt, and says whether it differs from the one before. */
  note(halt: string, key: string, text: string): boolean {
    if (halt !== this.halt) {
      this.previous = this.current;
      this.current = new Map();
      this.halt = halt;
    }
    this.current.set(key, text);
    return this.previous.has(key) && this.previous.get(key) !== text;
  }
}
