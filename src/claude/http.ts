import type { IncomingMessage } from 'node:http';
import { Readable } from 'node:stream';
import { hasProxy, proxiedFetch } from '../base/fetch.ts';

const WITHOUT_BODY = [204, 205, 304];

/**
 * Returns the `fetch` for the Anthropic SDK. It follows no redirect, and gives up after `silenceMs`
 * with no data, or never if that is 0. It is built on `node:http`, because Node's own `fetch` always
 * gives up after 300 s, and was the largest cost of a live test.
 */
export function fetchWithin(silenceMs: number): typeof fetch {
  return async (url, init = {}) => {
    if (hasProxy()) return proxiedFetch(url, { ...init, redirect: 'manual' }, silenceMs);
    const incoming = await send(new URL(String(url)), init, silenceMs);
    const { statusCode: status = 0, headersDistinct } = incoming;
    const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(', ')]);
    if (WITHOUT_BODY.includes(status)) incoming.resume();
    return new Response(WITHOUT_BODY.includes(status) ? null : Readable.toWeb(incoming), { status, headers });
  };
}

async function send(
  url: URL,
  { method, headers, body, signal }: RequestInit,
  timeout: number,
): Promise<IncomingMessage> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const options = { method, headers: Object.fromEntries(new Headers(headers)), signal: signal ?? undefined };
  return new Promise((resolve, reject) => {
    const outgoing = request(url, options, resolve).on('error', reject);
    const silence = (): Error =>
      Object.assign(new Error(`nothing came for ${timeout / 1000} s`), { code: 'ETIMEDOUT' });
    outgoing.setTimeout(timeout, () => outgoing.destroy(silence()));
    outgoing.end(body ?? undefined);
  });
}
