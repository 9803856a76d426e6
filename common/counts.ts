export const formatCount = (count: number | bigint) => count.toLocaleString('en-US');
/** Such as 270K. */
export const briefCount = (count: number | bigint) =>
  count < 10_000 ? String(count) : count.toLocaleString('en-US', { notation: 'compact' });
export const plural = (count: number, one: string, many = `${one}s`) =>
  `${formatCount(count)} ${count === 1 ? one : many}`;
