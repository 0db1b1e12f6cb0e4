import type { RequestId } from '@modelcontextprotocol/client';
import type { McpChatError } from '../../base/errors.ts';
import { isObject, parseJson } from '../../base/json.ts';
import type { ConnectionContext } from '../options.ts';
import { Wire } from '../wire.ts';
import type { Effort, Endpoint } from './endpoint.ts';

/** What the two HTTP transports share. The SDK sends the requests; we read the answers. */
export abstract class HttpWire extends Wire {
  protected readonly endpoint: Endpoint;
  protected lost?: McpChatError;
  #closing?: Promise<void>;

  constructor(endpoint: Endpoint, context: ConnectionContext) {
    super(context);
    this.endpoint = endpoint;
  }

  protected abstract hangUp(): Promise<void>;

  close(): Promise<void> {
    this.#closing ??= this.hangUp().then(() => this.onclose?.());
    return this.#closing;
  }

  loss(): McpChatError | undefined {
    return this.lost;
  }

  protected get isClosing(): boolean {
    return this.#closing !== undefined;
  }

  /** Passes on the messages of a body or an event. Gives false if the text set out to be one, and is broken. */
  protected read(text: string, soleRequest?: RequestId): boolean {
    const messages = [parseJson(text)].flat().filter(isObject);
    for (const message of messages) {
      // A server that could not read a request answers it without an id.
      const lacksId = 'error' in message && (message.id ?? null) === null;
      this.receive(lacksId && soleRequest !== undefined ? { ...message, id: soleRequest } : message);
    }
    if (messages.length > 0) return true;
    this.trace('received', 'error', text);
    return !text.trimStart().startsWith('{');
  }
}

/** No browser opens for a request that the user is not waiting for. */
export function effortFor({ method, body }: RequestInit): Effort {
  if (method === 'DELETE') return 'none';
  const message = typeof body === 'string' ? parseJson(body) : undefined;
  return isObject(message) && message.method !== 'notifications/cancelled' ? 'login' : 'refresh';
}
