import type { Report, ReportedFinding } from './investigate';
import { excerptsOf, factsOf, headingOf, lastLines, noteOf, overview, runSections } from './parts';

const LABEL_WIDTH = 10;
const OUTPUT_LINES = 20;

function describe(finding: ReportedFinding, position: number): string[] {
  const source = excerptsOf(finding).flatMap(({ caption, lines }) => [
    '',
    ...(caption ? [`   ${caption}`] : []),
    ...lines.map(({ text, guilty }) => `   ${guilty ? '>' : ' '}${text}`),
  ]);
  return [
    '',
    `${position + 1}. ${headingOf(finding)}`,
    ...source,
    '',
    ...factsOf(finding).flatMap(([label, lines]) =>
      lines.map((line, at) => `   ${(at === 0 ? label : '').padEnd(LABEL_WIDTH)}${line}`),
    ),
  ];
}

export function reportText(report: Report): string[] {
  const output = lastLines(report.program?.output, OUTPUT_LINES);
  const section = (title: string, lines: string[]) =>
    lines.length > 0 ? ['', title, ...lines.map((line) => `   ${line}`)] : [];
  return [
    ...overview(report),
    ...report.findings.flatMap(describe),
    ...runSections(report).flatMap(([title, lines]) => section(`${title}:`, lines)),
    ...section('Notes, which raise no alarm:', report.notes.map(noteOf)),
    ...section("The program's last output:", output),
  ];
}
