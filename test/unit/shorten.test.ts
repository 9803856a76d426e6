import fc from 'fast-check';
import { expect, test } from 'vitest';
import { roundToFit, shortenText } from '../../common/shorten';

test.each([
  ['300000000000000000000', 11, '3e+20'],
  ['-0.123456789', 9, '≈-0.12346'],
  ['1.2345678e-30', 11, '≈1.2346e-30'],
  ['123456790000000', 11, '≈1.2346e+14'],
  ['300000000000000000000-1.5i', 12, '3e+20-1.5i'],
  ['1.7976931348623157e+308', 13, '≈1.79769e+308'],
  ['1.7976931348623157e+308', 12, '≈1.7977e+308'],
  ['12.5', 11, '12.5'],
])('%s in %i characters is %s', (text, chars, fitted) => expect(roundToFit(text, chars)).toBe(fitted));

test('a rounded number fits, stays near its value, and is marked if it changed', () => {
  fc.assert(
    fc.property(fc.double({ noNaN: true, min: -1e308, max: 1e308 }), (value) => {
      const text = roundToFit(String(value), 13);
      const shown = Number(text.replace('≈', ''));
      expect(text.length).toBeLessThanOrEqual(13);
      expect(Math.abs(shown - value)).toBeLessThanOrEqual(Math.abs(value) * 1e-3);
      expect(text.startsWith('≈')).toBe(shown !== value);
    }),
    { seed: 1, numRuns: 1000 },
  );
});

test.each([
  ['{1, 2.5e-30, 4}', 8, '{1, …'],
  ['at 0x7f00dead', 7, 'at …'],
  ['1,024 threads', 3, '…'],
  ['{1, 25, 4}', 6, '{1, 25…'],
  ['kernel_name', 6, 'kernel…'],
])('%s cut after %i characters is %s', (text, chars, cut) => expect(shortenText(text, chars)).toBe(cut));
