import type { Check } from '../protocol/doctor';

export const formatCheck = ({ name, status, detail, fix }: Check): string[] => [
  `${status.padEnd(8)} ${name}: ${detail.replaceAll('\n', '\n           ')}`,
  ...(fix ? [`         → ${fix}`] : []),
];
