import { plainText } from '../output';
import type { Report, ReportedFinding } from './investigate';
import { excerptsOf, factsOf, headingOf, lastLines, overview, runSections } from './parts';

const OUTPUT_LINES = 500;

const STYLE = `
:root { color-scheme: light dark; --muted: #59616d; --border: #d5d9e0; --error: #b3261e; --tint: #fdecea; --raised: #f7f8fa; }
@media (prefers-color-scheme: dark) {
  :root { --muted: #a3abb8; --border: #343944; --error: #ff9088; --tint: #40211f; --raised: #1d2026; }
}
body { max-width: 60em; margin: 2em auto; padding: 0 1em; font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { font-size: 1.3em; }
h2 { margin: 0; font-size: 1.05em; }
section { margin: 1.2em 0; padding: 0.8em 1em; border: 1px solid var(--border); border-radius: 6px; }
section.alarm { border-left: 4px solid var(--error); }
pre { padding: 0.5em; background: var(--raised); white-space: pre-wrap; }
pre, code { font: 13px/1.5 ui-monospace, monospace; }
mark { background: var(--tint); color: inherit; font-weight: bold; }
dl { display: grid; grid-template-columns: max-content 1fr; gap: 0.2em 1.2em; margin: 0.6em 0 0; }
ul { margin: 0.6em 0 0; padding-left: 1.2em; }
dt { grid-column: 1; color: var(--muted); }
dd { grid-column: 2; margin: 0; }`;

const escaped = (text: string) => plainText(text).replace(/[&<>"']/g, (char) => `&#${char.charCodeAt(0)};`);
const prose = (text: string) => escaped(text).replace(/`([^`]+)`/g, '<code>$1</code>');

function section(finding: ReportedFinding): string {
  const source = excerptsOf(finding).map(({ caption, lines }) => {
    const marked = lines.map(({ text, guilty }) => (guilty ? `<mark>${escaped(text)}</mark>` : escaped(text)));
    return `${caption ? `<p>${escaped(caption)}</p>` : ''}<pre>${marked.join('\n')}</pre>`;
  });
  const facts = factsOf(finding).map(
    ([label, lines]) => `<dt>${label}</dt>${lines.map((line) => `<dd>${prose(line)}</dd>`).join('')}`,
  );
  return `<section${finding.note ? '' : ' class="alarm"'}>
<h2>${finding.note ? 'Note: ' : ''}${prose(headingOf(finding))}</h2>
${source.join('\n')}
<dl>${facts.join('\n')}</dl>
</section>`;
}

const list = ([title, lines]: [string, string[]]) =>
  `<section><h2>${title}</h2><ul>${lines.map((line) => `<li>${prose(line)}</li>`).join('')}</ul></section>`;

/** One page that runs no script and loads nothing. */
export function reportHtml(report: Report): string {
  const [headline = '', ...details] = overview(report);
  const output = lastLines(report.program?.output, OUTPUT_LINES);
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>Warplens: ${escaped(report.title)}</title>
<style>${STYLE}</style>
<main>
<h1>${escaped(headline)}</h1>
${details.map((line) => `<p>${escaped(line)}</p>`).join('\n')}
${[...report.findings.map(section), ...runSections(report).map(list), ...report.notes.map(section)].join('\n')}
${output.length > 0 ? `<section><h2>The program's last output</h2><pre>${escaped(output.join('\n'))}</pre></section>` : ''}
</main>
</html>
`;
}
