import { createHash } from 'node:crypto';
import { mkdir, readFile, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { McpChatError, messageOf, systemCodeOf } from '../../base/errors.ts';
import { isObject, parseJson } from '../../base/json.ts';
import { withoutQuery } from '../http/secrets.ts';

const VERSION = 1;
/** A lock this old was left by a process that died. */
const STALE_LOCK_MS = 10_000;

/** What one login gave us. */
export interface Grant {
  /** The authorization server, which alone is sent the client's secret and the refresh token. */
  issuer: string;
  clientId: string;
  clientSecret?: string;
  /** How the client proves itself to the issuer, if its registration said. */
  clientAuthMethod?: string;
  accessToken: string;
  refreshToken?: string;
  scope?: string;
}

/** One file for each server URL, so that logins to different servers never overwrite each other. */
export class TokenFile {
  readonly path: string;
  readonly #url: URL;

  constructor(home: string, url: string) {
    this.#url = new URL(url);
    this.#url.hash = '';
    const name = createHash('sha256').update(this.#url.href).digest('hex').slice(0, 32);
    this.path = join(home, 'tokens', `${name}.json`);
  }

  /** A file that is missing or damaged only means logging in again. */
  async read(): Promise<Grant | undefined> {
    const stored = parseJson(await readFile(this.path, 'utf8').catch(() => ''));
    if (!isObject(stored)) return undefined;
    if (typeof stored.version === 'number' && stored.version > VERSION) {
      const message = `${this.path} was written by a newer mcp-chat. Upgrade, or delete that file and log in again.`;
      throw new McpChatError('config', message);
    }
    const [issuer, clientId, clientSecret, clientAuthMethod, accessToken, refreshToken, scope] = [
      stored.issuer,
      stored.clientId,
      stored.clientSecret,
      stored.clientAuthMethod,
      stored.accessToken,
      stored.refreshToken,
      stored.scope,
    ].map((value) => (typeof value === 'string' ? value : undefined));
    if (!issuer || !clientId || !accessToken) return undefined;
    return { issuer, clientId, clientSecret, clientAuthMethod, accessToken, refreshToken, scope };
  }

  async write(grant: Grant): Promise<void> {
    const { default: writeFileAtomic } = await import('write-file-atomic');
    await mkdir(dirname(this.path), { recursive: true, mode: 0o700 });
    const stored = { version: VERSION, server: withoutQuery(this.#url), ...grant };
    await writeFileAtomic(this.path, `${JSON.stringify(stored, null, 2)}\n`, { mode: 0o600 });
  }

  /** A refresh token may work only once, so two processes must not spend the same one. */
  async locked<T>(work: () => Promise<T>, signal: AbortSignal | undefined): Promise<T> {
    const lock = `${this.path}.lock`;
    const release = (): Promise<void> => rm(lock, { recursive: true, force: true });
    // Any other failure means that no process can save a token here, so there is nothing to guard.
    while ((await mkdir(lock, { mode: 0o700 }).catch(systemCodeOf)) === 'EEXIST') {
      const held = await stat(lock).catch(() => undefined);
      if (held && Math.abs(Date.now() - held.mtimeMs) > STALE_LOCK_MS) await release();
      else await sleep(25, undefined, { signal });
    }
    return work().finally(() => release().catch(() => {}));
  }
}

/** Gives whether there was a login to forget. */
export async function forgetTokens(home: string, url: string): Promise<boolean> {
  const { path } = new TokenFile(home, url);
  try {
    await rm(path);
    return true;
  } catch (error) {
    if (['ENOENT', 'ENOTDIR'].includes(systemCodeOf(error) ?? '')) return false;
    throw new McpChatError('config', `Could not forget the tokens: ${messageOf(error)}`, { cause: error });
  }
}
