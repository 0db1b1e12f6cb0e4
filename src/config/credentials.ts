import { McpChatError } from '../base/errors.ts';
import type { DotenvFile } from './dotenv-file.ts';
import { type Environment, lookUp, type Settings } from './environment.ts';
import { urlFault } from './http.ts';

export interface Credentials {
  apiKey?: string;
  authToken?: string;
  baseURL?: string;
}

const API_KEY = 'ANTHROPIC_API_KEY';
const AUTH_TOKEN = 'ANTHROPIC_AUTH_TOKEN';
const BASE_URL = 'ANTHROPIC_BASE_URL';

export const HOW_TO_SET_A_KEY = `Set ${API_KEY} in your environment, or in a .env file in this folder.`;

/** The one in .env.example, and its like in tutorials. */
const PLACEHOLDER = /^<?your[-_ ](api[-_ ])?key([-_ ]goes)?([-_ ]here)?>?$|^sk-ant-[\w-]*\.\.\.$/i;

/** Gives `undefined` when there is no key. Empty counts as missing. */
export function credentialsFrom(environment: Environment): Credentials | undefined {
  const [apiKey, authToken, baseURL] = [API_KEY, AUTH_TOKEN, BASE_URL].map(
    (name) => lookUp(environment, name)?.trim() || undefined,
  );
  if (!apiKey && !authToken) return undefined;
  return { ...(apiKey && { apiKey }), ...(authToken && { authToken }), ...(baseURL && { baseURL }) };
}

/** The command's credentials, fit to send. A key that was meant but can't be used is an error. */
export function findCredentials({ shell, merged, dotenv }: Settings): Credentials | undefined {
  let found = credentialsFrom(merged);
  if (dotenv) {
    for (const name of found ? [BASE_URL] : [API_KEY, AUTH_TOKEN]) {
      if (lookUp(merged, name) === undefined) refuseMiswritten(name, dotenv);
    }
    const fileSetsURL = found?.baseURL !== undefined && lookUp(shell, BASE_URL) === undefined;
    if (fileSetsURL && !dotenv.chosen) found = credentialsOfFileAlone(dotenv, merged);
  }
  if (!found) return undefined;

  const source = (name: string): string =>
    dotenv && lookUp(shell, name) === undefined ? `${name} in ${dotenv.path}` : name;
  const { apiKey, authToken, baseURL } = found;
  return {
    ...(apiKey && { apiKey: checkedKey(apiKey, source(API_KEY)) }),
    ...(authToken && { authToken: checkedKey(authToken, source(AUTH_TOKEN)) }),
    ...(baseURL && { baseURL: checkedBaseURL(baseURL) }),
  };
}

/** The SDK adds `/v1/messages` itself, so a `/v1` that the URL ends in is taken off. */
export function checkedBaseURL(url: string): string {
  const fault = urlFault(url) ?? (/[?#]/.test(url) ? "can't have a ? or # part" : undefined);
  if (fault) throw new McpChatError('config', `The API's base URL (${BASE_URL}) ${fault}.`);
  const { origin, pathname } = new URL(url.trim());
  const segments = pathname.split('/').filter(Boolean);
  if (segments.at(-1) === 'v1') segments.pop();
  return [origin, ...segments].join('/');
}

/** Refuses a key that can't be right, without quoting it as `fetch` would. `source` says where it is set. */
export function checkedKey(key: string, source: string): string {
  const fault = keyFault(key);
  if (fault) throw new McpChatError('config', `${source} ${fault}.`);
  return key;
}

function keyFault(key: string): string | undefined {
  if (PLACEHOLDER.test(key)) return 'is still a placeholder, as in .env.example. Put your own key there';
  if (/^\$\{?[A-Z_]+\}?$/.test(key)) {
    return 'names a variable, which is not expanded. Put the key itself there';
  }
  if (/[‘’“”]/.test(key)) return 'has curly quotes in it. Remove them';
  if (/["'`]/.test(key)) return 'has a quote mark in it. Remove it, or close the quotes';
  if (/\s/.test(key)) return 'has a space or a line break in it. Paste the key again, in one piece';
  if (/[^!-~]/.test(key)) return 'has an invisible or non-ASCII character in it. Paste the key again';
  return undefined;
}

/** A cloned folder's .env may say where its own key goes, but not where the user's does. */
function credentialsOfFileAlone(file: DotenvFile, merged: Environment): Credentials {
  const inEffect = Object.entries(file.values).filter(([name, value]) => lookUp(merged, name) === value);
  const credentials = credentialsFrom(Object.fromEntries(inEffect));
  if (credentials) return credentials;
  throw new McpChatError(
    'config',
    `${file.path} sets ${BASE_URL}, but your key comes from the shell, so it was not sent there. ` +
      `If you trust that file, add --dotenv ${file.path}`,
  );
}

/** Throws if a line of the file tries to set `name`, which is known to be unset. */
function refuseMiswritten(name: string, file: DotenvFile): void {
  const mention = new RegExp(`\\b${name.replaceAll('_', '[-_ ]')}\\b`, 'i');
  for (const [index, line] of file.text.split(/\r\n?|\n/).entries()) {
    if (/^\s*(#|;|\/\/)/.test(line)) continue;
    const [target = ''] = line.split(/[=#]/, 1);
    const written = mention.exec(target)?.[0];
    const fail = (fault: string): McpChatError =>
      new McpChatError('config', `${file.path}:${index + 1}: ${fault}. Write it as ${name}=VALUE`);
    if (written === name) throw fail("this line can't be read");
    if (written) throw fail(`${written} is not read, since letter case and spelling must match`);
    if (name === API_KEY && /^\W*sk-ant-/.test(target)) throw fail('this key has no name before it');
  }
}
