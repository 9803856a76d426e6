import '@xterm/xterm/css/xterm.css';
import { FitAddon } from '@xterm/addon-fit';
import { Terminal } from '@xterm/xterm';
import { useContext, useEffect, useRef, useState } from 'react';
import { readTerminal, resizeTerminal, terminalLength, writeTerminal } from '../../../protocol/terminal';
import { copyText } from '../../../protocol/window';
import { call, latest, listen } from '../../core/bridge';
import { whileBusy } from '../../core/busy';
import { act, showError } from '../../core/messages';
import { PanelVisible } from '../../core/query';
import { token, useTheme } from '../../core/theme';
import { useSize } from '../../widgets/canvas';

/** xterm draws a piece in one go; this much takes a few milliseconds. */
const PIECE_BYTES = 2 ** 15;
/** Nobody can read a flood, so it gets only a share of the window's time. */
const FLOOD_REST_MS = 400;

function createTerminal(parent: HTMLElement) {
  const terminal = new Terminal({
    fontFamily: token('--mono'),
    fontSize: 12,
    scrollback: 10_000,
    minimumContrastRatio: 4.5,
    cursorInactiveStyle: 'none',
    // What a program prints is never a link.
    linkHandler: { activate: () => {} },
  });
  const fit = new FitAddon();
  terminal.loadAddon(fit);
  terminal.open(parent);
  terminal.onData((text) => void act(writeTerminal, { text }));
  terminal.onResize(({ cols, rows }) => void act(resizeTerminal, { columns: cols, rows }));
  terminal.attachCustomKeyEventHandler((event) => {
    const copies = event.ctrlKey && event.code === 'KeyC' && (event.shiftKey || terminal.hasSelection());
    if (copies && event.type === 'keydown') void act(copyText, { text: terminal.getSelection() });
    // Shift+Tab leaves the terminal, and Ctrl+V pastes.
    return !copies && !(event.key === 'Tab' && event.shiftKey) && !(event.ctrlKey && event.code === 'KeyV');
  });
  return { terminal, fit, shown: 0, pulling: false };
}

type View = ReturnType<typeof createTerminal>;

/** Asks for more only when the last has been drawn, so a flood of output is skipped and not queued. */
async function pull(view: View, wanted: () => boolean): Promise<void> {
  if (view.pulling) return;
  view.pulling = true;
  try {
    while (wanted() && view.shown < latest(terminalLength)) {
      const { from, bytes } = await call(readTerminal, { from: view.shown });
      if (bytes.length === 0) break;
      const flooding = from > view.shown;
      if (flooding)
        view.terminal.write(`\r\n\x1b[0;2m[${(from - view.shown).toLocaleString('en')} bytes skipped]\x1b[0m\r\n`);
      view.shown = from + bytes.length;
      for (let at = 0; at < bytes.length; at += PIECE_BYTES) view.terminal.write(bytes.subarray(at, at + PIECE_BYTES));
      await new Promise<void>((drawn) => view.terminal.write('', drawn));
      if (flooding) await new Promise((rested) => setTimeout(rested, FLOOD_REST_MS));
    }
  } finally {
    view.pulling = false;
  }
}

export default function ProgramTerminal() {
  const parent = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<View>();
  const size = useSize(parent);
  const theme = useTheme();
  const visible = useContext(PanelVisible);

  useEffect(() => {
    if (!parent.current) return;
    const created = createTerminal(parent.current);
    setView(created);
    return () => created.terminal.dispose();
  }, []);
  useEffect(() => {
    if (size.width > 0) view?.fit.fit();
  }, [view, size]);
  useEffect(() => {
    if (!view || !theme) return;
    view.terminal.options.theme = {
      background: token('--surface'),
      foreground: token('--text'),
      cursor: token('--accent'),
      selectionBackground: token('--selected'),
    };
  }, [view, theme]);
  useEffect(() => {
    if (!view || !visible) return;
    const update = () => void whileBusy(pull(view, () => parent.current?.isConnected === true)).catch(showError);
    update();
    return listen(terminalLength, update);
  }, [view, visible]);

  return <div ref={parent} style={{ flex: 1, minHeight: 0, margin: '4px 0 0 10px' }} />;
}
