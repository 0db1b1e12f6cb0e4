import open from 'open';
import type { Terminal } from '../../terminal/terminal.ts';
import { lines } from '../../terminal/text.ts';

/** The URL has always been printed too, so a machine with no browser loses nothing. */
export function openInBrowser(url: URL): void {
  open(url.href).then(
    (browser) => browser.on('error', () => {}),
    () => {},
  );
}

export function showLogin(url: URL, server: string, terminal: Terminal): void {
  terminal.tell(lines([`${server} needs you to log in. If no browser opens, visit:`, url.href]));
  openInBrowser(url);
}
