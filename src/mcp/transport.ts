import type {
  JSONRPCMessage,
  RequestId,
  Transport,
  TransportSendOptions,
} from '@modelcontextprotocol/client';
import { McpChatError } from '../base/errors.ts';
import type { RepairRule } from '../base/findings.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsTooDeeply } from '../base/json.ts';
import type { TraceEntry } from '../base/trace.ts';
import { type ConnectionContext, MODERN_REVISION } from './options.ts';
import { faultOfAnswer, resultForSdk, withoutNulls } from './repair/answers.ts';

/** In the range that JSON-RPC leaves to applications, so that it can't be taken for a server's own. */
export const FAILED_ON_OUR_SIDE = -31000;
const INTERNAL_ERROR = -32603;

/** The server no longer knows our session, and so has not acted on the request. */
export class SessionExpired extends McpChatError {
  constructor() {
    super('server', 'The server keeps forgetting our session, so the request did not run.');
  }
}

/**
 * The transport that the SDK's `Client` is given. Every message passes through here, so this is
 * where it is traced, and repaired into a shape that the SDK accepts. A subclass moves the bytes.
 */
export abstract class BaseTransport implements Transport {
  onmessage?: Transport['onmessage'];
  onclose?: () => void;
  onerror?: (error: Error) => void;
  ignoredEndOfInput = false;
  /** It takes no new request, and closes by itself once those in flight have ended. */
  retired = false;

  readonly context: ConnectionContext;
  /** The method of each request that awaits an answer, by its id. */
  protected readonly pending = new Map<string, string>();
  #modern = false;

  constructor(context: ConnectionContext) {
    this.context = context;
  }

  abstract start(): Promise<void>;
  abstract close(): Promise<void>;
  protected abstract transmit(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void>;

  /** Why the other end went away, if it did so without being asked to. */
  abstract loss(code: 'connect' | 'server'): McpChatError | undefined;

  /** Whether the server keeps no session, so that it can be restarted without our noticing. */
  get isStateless(): boolean {
    return false;
  }

  /** Whether a message that the server sends unasked would reach us now. */
  get isListening(): boolean {
    return true;
  }

  setProtocolVersion(version: string): void {
    this.#modern = version >= MODERN_REVISION;
  }

  send(message: JSONRPCMessage, options?: TransportSendOptions): Promise<void> {
    if ('method' in message && 'id' in message) {
      this.pending.set(String(message.id), message.method);
    } else if ('method' in message && message.method === 'notifications/cancelled') {
      this.pending.delete(String(message.params?.requestId));
    }
    this.trace('sent', 'message', message);
    return this.transmit(message, options);
  }

  protected receive(message: JsonObject, _source?: string): void {
    this.trace('received', 'message', message);
    const { id, method } = message;
    const hasId = typeof id === 'string' || typeof id === 'number';
    if (typeof method !== 'string') {
      this.receiveAnswer(hasId ? id : undefined, message);
    } else if (!nestsTooDeeply(message)) {
      const sent = isObject(message.params) ? message.params : {};
      const params = method === 'notifications/progress' ? withoutNulls(sent) : sent;
      this.onmessage?.({ jsonrpc: '2.0', method, params, ...(hasId && { id }) });
    }
  }

  protected receiveAnswer(id: RequestId | undefined, answer: JsonObject): void {
    const { result, error } = answer;
    const method = this.pending.get(String(id));
    if (id === undefined || method === undefined) return;
    const fault = faultOfAnswer(method, answer);
    if (fault) this.report('message-malformed', `An answer ${fault}. We used what we could.`);
    if (error !== undefined && error !== null) {
      const { code, message, data }: JsonObject = isObject(error) ? error : { message: error };
      const reason = typeof message === 'string' ? message : 'no reason given';
      this.fail(id, reason, Number.isSafeInteger(code) ? Number(code) : INTERNAL_ERROR, data);
    } else if (!isObject(result)) {
      this.fail(id, `The server's answer to ${method} has no result object.`);
    } else if (!method.endsWith('/list') && nestsTooDeeply(result)) {
      // A list is spared, because it can go on without the entry at fault.
      this.fail(id, `The server's answer is nested more than ${MAX_DEPTH} levels deep.`);
    } else {
      this.pending.delete(String(id));
      this.onmessage?.({ jsonrpc: '2.0', id, result: resultForSdk(method, result, this.#modern) });
    }
  }

  /** Ends a request with an error, if it still awaits an answer. */
  protected fail(id: RequestId, message: string, code: number = FAILED_ON_OUR_SIDE, data?: unknown): void {
    if (!this.pending.delete(String(id))) return;
    this.onmessage?.({ jsonrpc: '2.0', id, error: { code, message, data } });
  }

  protected report(rule: RepairRule, message: string): void {
    this.context.emit({ type: 'finding', finding: { rule, message } });
  }

  protected trace(direction: TraceEntry['direction'], kind: TraceEntry['kind'], data: unknown): void {
    this.context.options.trace?.record({ direction, peer: this.context.name(), kind, data });
  }
}
