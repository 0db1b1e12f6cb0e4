import { APIError } from '@anthropic-ai/sdk';
import { createParser, type EventSourceMessage } from 'eventsource-parser';
import { rootCauseOf } from '../base/errors.ts';
import { isObject, type JsonObject, parseJson } from '../base/json.ts';
import type { HttpResponse } from './http.ts';
import {
  BrokenReply,
  type EmitReplyEvent,
  type Received,
  ReplyBuilder,
  wholeReply,
} from './reply-builder.ts';

/**
 * Reads a stream of events or one whole message, whichever came: gateways mislabel both, and some
 * send the kind that was not asked for. Returns nothing for any other body.
 */
export function readReply(response: HttpResponse, emit: EmitReplyEvent): Promise<Received | undefined> {
  const builder = new ReplyBuilder(emit);
  /** The body so far, until it turns out to be a stream. */
  let unread: string[] | undefined = [];
  let lost: string | undefined;

  async function* events(): AsyncGenerator<EventSourceMessage> {
    const parsed: EventSourceMessage[] = [];
    const parser = createParser({ onEvent: (event) => parsed.push(event) });
    const decoder = new TextDecoder();
    try {
      for await (const chunk of response.body ?? []) {
        const text = decoder.decode(chunk, { stream: true });
        unread?.push(text);
        parser.feed(text);
        yield* parsed.splice(0);
      }
    } catch (error) {
      lost = rootCauseOf(error);
    }
    // Some gateways leave out the blank line that ends the last event.
    parser.feed('\n\n');
    yield* parsed;
  }

  async function read(onStop: (received: Received) => void): Promise<Received | undefined> {
    let isOver = false;
    for await (const { event: name, data } of events()) {
      unread = undefined;
      // The rest is read only so that the connection can be used again.
      if (isOver || name === 'ping' || data === '' || data === '[DONE]') continue;
      const event = parseJson(data);
      if (name === 'error') throw errorIn(isObject(event) ? event : { message: data }, response);
      if (!isObject(event)) {
        if (builder.hasStopReason) break;
        throw new BrokenReply(lost ?? 'an event is not JSON');
      }
      if (event.error) throw errorIn(event, response);
      builder.add(event, data);
      isOver = event.type === 'message_stop';
      if (isOver) onStop(builder.finish());
    }
    if (isOver) return undefined;
    if (builder.hasStopReason) return builder.finish();
    if (unread && lost === undefined) return readWhole(unread.join(''), response, emit);
    throw new BrokenReply(lost ?? 'it ended too early');
  }

  return new Promise((resolve, reject) => read(resolve).then(resolve, reject));
}

async function readWhole(
  text: string,
  response: HttpResponse,
  emit: EmitReplyEvent,
): Promise<Received | undefined> {
  const json = text.trim();
  const message = parseJson(json);
  const wasCut = json.startsWith('{') || response.headers.get('content-type')?.includes('event-stream');
  if (message === undefined && wasCut) throw new BrokenReply('it ended too early');
  if (!isObject(message)) return undefined;
  if (message.error) throw errorIn(message, response);
  return wholeReply(message, json, emit);
}

/** An error that came after the status 200. */
function errorIn(body: JsonObject, { headers }: HttpResponse): APIError {
  return new APIError(undefined, body, undefined, headers);
}
