import type { IncomingMessage } from 'node:http';
import { systemCodeOf } from '../base/errors.ts';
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
    // As an iterable, it hands over all that has arrived at once, and not each small chunk by itself.
    return new Response(WITHOUT_BODY.includes(status) ? null : incoming, { status, headers });
  };
}

async function send(url: URL, init: RequestInit, silenceMs: number): Promise<IncomingMessage> {
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const headers = Object.fromEntries(new Headers(init.headers));
  const { method, signal } = init;
  signal?.throwIfAborted();
  const outgoing = request(url, { method, headers });
  // With Node's own `signal` option, an abort just as the response ends is an uncaught error on the socket.
  const abort = (): void => void outgoing.destroy();
  signal?.addEventListener('abort', abort);
  outgoing.on('close', () => signal?.removeEventListener('abort', abort));
  outgoing.setTimeout(silenceMs, () => {
    outgoing.destroy(
      Object.assign(new Error(`nothing came for ${silenceMs / 1000} s`), { code: 'ETIMEDOUT' }),
    );
  });
  try {
    return await new Promise((resolve, reject) =>
      outgoing.on('response', resolve).on('error', reject).end(init.body),
    );
  } catch (error) {
    signal?.throwIfAborted();
    // llama.cpp closes the connection after a reply without saying so, just as we use it again.
    const wasStale = outgoing.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(systemCodeOf(error) ?? '');
    if (wasStale) return send(url, init, silenceMs);
    throw error;
  }
}
