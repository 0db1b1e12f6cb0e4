import { createParser } from 'eventsource-parser';
import { McpChatError, toCodedError } from '../../base/errors.ts';
import { MAX_MESSAGE_BYTES } from '../options.ts';

export interface StreamListener {
  message(text: string): void;
  /** The stream is over. There is an error only if we ended it: for its size, or because `message` threw. */
  end(error?: McpChatError): void;
}

export function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get('content-type') ?? '');
}

export function isWebPage({ headers }: Response): boolean {
  return /html/i.test(headers.get('content-type') ?? '');
}

/** `response.text()`, with a limit. */
export async function readText(response: Response, maxBytes: number): Promise<string> {
  const chunks: Uint8Array[] = [];
  let bytes = 0;
  for await (const chunk of response.body ?? []) {
    bytes += chunk.length;
    if (bytes > maxBytes) throw tooLarge(maxBytes);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/**
 * Passes the messages of an event stream to the listener. Returns a stream of the rest, which is
 * what the SDK needs: the event ids to resume from, and the address to post to.
 */
export function tapEvents(response: Response, request: RequestInit, listener: StreamListener): Response {
  const resumedAt = new Headers(request.headers).get('last-event-id');
  const forSdk: string[] = [];
  let bytes = 0;
  const parser = createParser({
    onRetry: (ms) => forSdk.push(`retry: ${ms}\n\n`),
    onEvent: ({ id, event, data }) => {
      bytes = 0;
      if (id) forSdk.push(`id: ${id}\ndata:\n\n`);
      if (event === 'endpoint') forSdk.push(`event: endpoint\ndata: ${data}\n\n`);
      else if (data && (!event || event === 'message')) listener.message(data);
    },
  });

  async function* rest(): AsyncGenerator<Uint8Array> {
    const decoder = new TextDecoder();
    let failure: McpChatError | undefined;
    try {
      // The SDK forgets where it resumed, and needs that again if this stream breaks before its first event.
      if (resumedAt) yield Buffer.from(`id: ${resumedAt}\ndata:\n\n`);
      for await (const chunk of response.body ?? []) {
        try {
          bytes += chunk.length;
          if (bytes > MAX_MESSAGE_BYTES) throw tooLarge(MAX_MESSAGE_BYTES);
          parser.feed(decoder.decode(chunk, { stream: true }));
        } catch (error) {
          // If this were thrown, the SDK would take it for a broken connection.
          failure = toCodedError(error);
          return;
        }
        if (forSdk.length > 0) yield Buffer.from(forSdk.splice(0).join(''));
      }
    } finally {
      listener.end(failure);
    }
  }
  return new Response(rest(), { headers: response.headers });
}

function tooLarge(maxBytes: number): McpChatError {
  return new McpChatError('server', `The server's answer is over the limit of ${maxBytes / 2 ** 20} MiB.`);
}
