import type { Advice } from '../base/advice.ts';
import { McpChatError } from '../base/errors.ts';

export type FailureKind =
  /** Every request would fail alike, because of the key, the balance, the model's name or the URL. */
  | 'fatal'
  /** The API was unreachable or overloaded, so the same request may work later. */
  | 'outage'
  /** The API refused this one request. */
  | 'refused'
  | 'too_large';

/** A request that got no reply, after any retries. */
export class ApiFailure extends McpChatError {
  readonly kind: FailureKind;

  constructor(kind: FailureKind, message: string, advice?: Advice[]) {
    super('api', message, { advice });
    this.kind = kind;
  }
}

export interface Excess {
  /** `media` counts images and PDF pages together. */
  limit: 'tokens' | 'bytes' | 'media';
  /** In the unit of `limit`, where the API said so. */
  sent?: number;
  allowed?: number;
}

/** The request may go through once it holds less. */
export class RequestTooLarge extends ApiFailure implements Excess {
  readonly limit: Excess['limit'];
  readonly sent?: number;
  readonly allowed?: number;

  constructor(reason: string, { limit, sent, allowed }: Excess) {
    super('too_large', `The conversation has grown too large for one request (${reason}).`, [
      'smaller-request',
    ]);
    this.limit = limit;
    this.sent = sent;
    this.allowed = allowed;
  }
}
