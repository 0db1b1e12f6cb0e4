import { createParser } from 'eventsource-parser';
import { McpChatError } from '../../base/errors.ts';
import { MAX_MESSAGE_BYTES } from '../options.ts';

export interface EventListener {
  message(text: string): void;
  /** The stream is over. There is an error only if we were the ones to give it up. */
  end(error?: McpChatError): void;
}

export function isEventStream({ headers }: Response): boolean {
  return /^text\/event-stream/i.test(headers.get('content-type') ?? '');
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
 * Takes the messages out of an event stream, since the SDK would hold one of any size, and drop an
 * odd one in silence. The SDK gets the rest: what it needs to resume the stream, or to know where to post.
 */
export function tapEvents(response: Response, request: RequestInit, listener: EventListener): Response {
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
    try {
      // Reminded of where it resumed, the SDK can do so again if this stream brings no event.
      if (resumedAt) yield Buffer.from(`id: ${resumedAt}\ndata:\n\n`);
      for await (const chunk of response.body ?? []) {
        bytes += chunk.length;
        if (bytes > MAX_MESSAGE_BYTES) return;
        parser.feed(decoder.decode(chunk, { stream: true }));
        if (forSdk.length > 0) yield Buffer.from(forSdk.splice(0).join(''));
      }
    } finally {
      listener.end(bytes > MAX_MESSAGE_BYTES ? tooLarge(MAX_MESSAGE_BYTES) : undefined);
    }
  }
  return new Response(rest(), { headers: { 'content-type': 'text/event-stream' } });
}

function tooLarge(maxBytes: number): McpChatError {
  return new McpChatError('server', `The server's answer is over the limit of ${maxBytes / 2 ** 20} MiB.`);
}
