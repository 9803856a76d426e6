/** A number as C, cuda-gdb or Warplens prints it. Part of one would read as another number. */
export const NUMBER = /((?<![\w.])-?(?:0x[\da-f]+|\d+(?:,\d{3}(?!\d))*(?:\.\d+)?(?:e[+-]?\d+)?))/gi;

/** At most `chars` characters and "…". A number is kept whole or left out. */
export function shortenText(text: string, chars: number): string {
  if (text.length <= chars) return text;
  const numbers = [...text.slice(0, chars * 2 + 32).matchAll(NUMBER)];
  const cut = numbers.find(({ 0: digits, index }) => index < chars && chars < index + digits.length);
  return `${text.slice(0, cut?.index ?? chars)}…`;
}

/** Writes the decimal numbers in `text` with fewer digits until it fits. "≈" says that this changed them. */
export function roundToFit(text: string, chars: number): string {
  if (text.length <= chars) return text;
  for (let digits = 17; digits > 0; digits--) {
    let exact = true;
    const rounded = text.replace(/\d+(\.\d+)?(e[+-]\d+)?/g, (number) => {
      const value = Number(Number(number).toPrecision(digits));
      exact &&= value === Number(number);
      if (!Number.isFinite(value)) return Number(number).toExponential(digits - 1);
      const [plain, scientific] = [String(value), value.toExponential()];
      return scientific.length < plain.length ? scientific : plain;
    });
    const marked = exact ? rounded : `≈${rounded}`;
    if (marked.length <= chars) return marked;
  }
  return '…';
}
