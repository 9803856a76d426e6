import { readFile } from 'node:fs/promises';
import { extname, join } from 'node:path';
import { protocol, type Session, session } from 'electron';

export const PAGE_ORIGIN = 'app://warplens';

/** Monaco and xterm cannot do without inline styles. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "worker-src 'self'",
  "style-src 'self' 'unsafe-inline'",
  "font-src 'self'",
  "img-src 'self' data:",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
].join('; ');

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript',
  '.css': 'text/css',
  '.ttf': 'font/ttf',
  '.svg': 'image/svg+xml',
};

export function registerPageScheme(): void {
  protocol.registerSchemesAsPrivileged([{ scheme: 'app', privileges: { standard: true, secure: true } }]);
}

/** A browser session that can load the built page and nothing else. It lives in memory, so that windows do not collide. */
export function servePage(folder: string): Session {
  const browser = session.fromPartition('page');
  browser.setPermissionRequestHandler((_contents, _permission, answer) => answer(false));
  browser.setPermissionCheckHandler(() => false);
  browser.setSpellCheckerEnabled(false);
  browser.on('will-download', (event) => event.preventDefault());
  browser.protocol.handle('app', async ({ url }) => {
    // The URL parser has resolved every "..", and names are not decoded, so the path cannot leave the folder.
    const { host, pathname } = new URL(url);
    const type = TYPES[extname(pathname)];
    const body =
      host === 'warplens' && type ? await readFile(join(folder, pathname)).catch(() => undefined) : undefined;
    if (!body || !type) return new Response(null, { status: 404 });
    return new Response(body, { headers: { 'Content-Type': type, 'Content-Security-Policy': POLICY } });
  });
  return browser;
}
