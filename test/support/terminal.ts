/** What the programs of an engine's sessions print, from now on, and their keyboard. */
export function watchTerminal(engine) {
  const terminal = { text: '', type: (_text) => {} };
  engine.onSession((session) =>
    session.on('terminal', (opened) => {
      terminal.type = (text) => opened.write(text);
      opened.output.on('data', (chunk) => {
        terminal.text += chunk;
      });
    }),
  );
  return terminal;
}
