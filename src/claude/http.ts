import { request as httpRequest, type IncomingMessage } from 'node:http';
import { request as httpsRequest } from 'node:https';
import { systemCodeOf } from '../base/errors.ts';
import { hasProxy, proxiedFetch } from '../base/fetch.ts';

export interface HttpRequest {
  method: string;
  url: string;
  headers: Record<string, string>;
  body?: string;
  signal?: AbortSignal;
  /** Give up after this long with no data, or never if it is 0. */
  silenceMs: number;
}

/** The part of a `Response` that we read. */
export interface HttpResponse {
  status: number;
  headers: Headers;
  body: AsyncIterable<Uint8Array> | null;
}

/**
 * Sends a request, and follows no redirect. It uses `node:http`, because `fetch` always gives up after
 * 300 s, and its web streams were the largest cost of a live test.
 */
export async function sendRequest(request: HttpRequest): Promise<HttpResponse> {
  const { url, silenceMs, ...init } = request;
  if (hasProxy()) return proxiedFetch(url, { ...init, redirect: 'manual' }, silenceMs);
  const incoming = await sendDirectly(request);
  return {
    status: incoming.statusCode ?? 0,
    get headers(): Headers {
      const all = Object.entries(incoming.headersDistinct);
      return new Headers(all.map(([name, values = []]) => [name, values.join(', ')]));
    },
    body: incoming,
  };
}

async function sendDirectly(request: HttpRequest): Promise<IncomingMessage> {
  const { method, url, headers, body, signal, silenceMs } = request;
  signal?.throwIfAborted();
  const outgoing = (url.startsWith('https:') ? httpsRequest : httpRequest)(url, { method, headers });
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
      outgoing.on('response', resolve).on('error', reject).end(body),
    );
  } catch (error) {
    signal?.throwIfAborted();
    // llama.cpp closes the connection after a reply without saying so, just as we use it again.
    const wasStale = outgoing.reusedSocket && ['ECONNRESET', 'EPIPE'].includes(systemCodeOf(error) ?? '');
    if (wasStale) return sendDirectly(request);
    throw error;
  }
}
