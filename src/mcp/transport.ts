import type {
  JSONRPCMessage,
  JSONRPCRequest,
  RequestId,
  Transport,
  TransportSendOptions,
} from '@modelcontextprotocol/client';
import type { Advice } from '../base/advice.ts';
import { McpChatError } from '../base/errors.ts';
import type { RepairRule } from '../base/findings.ts';
import { isObject, type JsonObject, MAX_DEPTH, nestsTooDeeply } from '../base/json.ts';
import type { TraceEntry } from '../base/trace.ts';
import type { ServerContext } from './context.ts';
import { MODERN_REVISION } from './options.ts';
import {
  faultOfAnswer,
  faultOfModernResult,
  readError,
  resultForSdk,
  unknownResultType,
} from './repair/answers.ts';
import { keepSource } from './repair/numbers.ts';
import type { RunningRequest } from './running-request.ts';

/** In the range that JSON-RPC leaves to applications, so that it can't be taken for a server's own. */
export const FAILED_ON_OUR_SIDE = -31000;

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

  readonly context: ServerContext;
  /** The method of each request that awaits an answer, by its id. */
  protected readonly pending = new Map<string, string>();
  readonly #progressTokens = new WeakMap<RunningRequest, string>();
  #modern = false;

  constructor(context: ServerContext) {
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
    let sent = message;
    if ('method' in message && 'id' in message) {
      this.pending.set(String(message.id), message.method);
      sent = this.#withIdAsProgressToken(message);
    } else if ('method' in message && message.method === 'notifications/cancelled') {
      this.pending.delete(String(message.params?.requestId));
    }
    this.trace('sent', 'message', sent);
    return this.transmit(sent, options);
  }

  /** The SDKs use a request's id as its progress token, and many servers send the id in place of the token. */
  #withIdAsProgressToken(message: JSONRPCRequest): JSONRPCRequest {
    const { id, params } = message;
    const request = this.context.requests.get(Number(params?._meta?.progressToken));
    if (!request) return message;
    this.#progressTokens.set(request, String(id));
    return { ...message, params: { ...params, _meta: { ...params?._meta, progressToken: id } } };
  }

  /** `source` is the JSON text of the message, which still has every digit of its numbers. */
  protected receive(message: JsonObject, source?: string): void {
    this.trace('received', 'message', message);
    const { id, method, result } = message;
    const hasId = typeof id === 'string' || typeof id === 'number';
    const params = isObject(message.params) ? message.params : {};
    if (typeof method !== 'string') {
      this.context.mayIgnoreProbe = false;
      if (source && isObject(result)) keepSource(result, source);
      this.receiveAnswer(hasId ? id : undefined, message);
    } else if (method === 'notifications/progress') {
      this.#receiveProgress(params);
    } else if (!nestsTooDeeply(message)) {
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
      const { message, code, data } = readError(error);
      this.fail(id, message, code, data);
    } else if (!isObject(result)) {
      this.fail(id, `The server's answer to ${method} has no result object.`);
    } else if (!method.endsWith('/list') && nestsTooDeeply(result)) {
      // A list is spared, because it can go on without the entry at fault.
      this.fail(id, `The server's answer is nested more than ${MAX_DEPTH} levels deep.`);
    } else {
      this.#receiveResult(id, method, result);
    }
  }

  #receiveResult(id: RequestId, method: string, result: JsonObject): void {
    const unknownType = unknownResultType(method, result, this.#modern);
    if (unknownType) {
      this.fail(
        id,
        `The server's answer to ${method} has the resultType ${unknownType}, which we don't know.`,
      );
      return;
    }
    const finding = this.#modern && faultOfModernResult(method, result);
    if (finding) this.context.report(finding);
    this.pending.delete(String(id));
    this.onmessage?.({ jsonrpc: '2.0', id, result: resultForSdk(method, result, this.#modern) });
  }

  /** The SDK would drop progress that arrives together with the result, or that has `"total": null`. */
  #receiveProgress({ progressToken, progress, total, message }: JsonObject): void {
    if (typeof progress !== 'number') return;
    const running = [...this.context.requests.values()];
    const request = running.find((one) => this.#progressTokens.get(one) === String(progressToken));
    request?.onProgress({
      progress,
      ...(typeof total === 'number' && { total }),
      ...(typeof message === 'string' && { message }),
    });
  }

  /** Ends a request with an error, if it still awaits an answer. */
  protected fail(id: RequestId, message: string, code: number = FAILED_ON_OUR_SIDE, data?: unknown): void {
    if (!this.pending.delete(String(id))) return;
    this.onmessage?.({ jsonrpc: '2.0', id, error: { code, message, data } });
  }

  protected report(rule: RepairRule, message: string, advice?: Advice[]): void {
    this.context.report({ rule, message, advice });
  }

  protected trace(direction: TraceEntry['direction'], kind: TraceEntry['kind'], data: unknown): void {
    this.context.options.trace?.record({ direction, peer: this.context.name(), kind, data });
  }
}
