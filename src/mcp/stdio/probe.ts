import type { JSONRPCRequest, RequestId } from '@modelcontextprotocol/client';
import { isObject, type JsonObject } from '../../base/json.ts';

const NUDGE_AFTER_MS = 2000;
const LATE_ANSWER_MS = 250;
const NUDGE_ID = 'probe-nudge';
const UNSUPPORTED_PROTOCOL_VERSION = -32022;

interface ProbeActions {
  send(request: JSONRPCRequest): void;
  /** The server is of the legacy era, and will never answer the probe with this id. */
  giveUp(id: RequestId, how: string): void;
}

/**
 * Tells a legacy server that ignores `server/discover` from a modern one that is slow to start,
 * which a timeout can't. After a while it sends a request that both eras know, and sees how that
 * is answered. The request carries the probe's `_meta`, or a modern server would take us for legacy.
 */
export class ProbeMonitor {
  readonly #probe: JSONRPCRequest;
  readonly #actions: ProbeActions;
  #timer: NodeJS.Timeout;

  constructor(probe: JSONRPCRequest, actions: ProbeActions) {
    this.#probe = probe;
    this.#actions = actions;
    const nudge: JSONRPCRequest = { ...probe, id: NUDGE_ID, method: 'tools/list' };
    this.#timer = setTimeout(actions.send, NUDGE_AFTER_MS, nudge);
  }

  /** Returns whether the probe is still unanswered after this answer. */
  observe(id: RequestId | undefined, { result, error }: JsonObject): boolean {
    if (id === NUDGE_ID) {
      const modern =
        (isObject(result) && 'resultType' in result) ||
        (isObject(error) && error.code === UNSUPPORTED_PROTOCOL_VERSION);
      if (!modern) this.#timer = setTimeout(this.#actions.giveUp, LATE_ANSWER_MS, this.#probe.id, 'ignores');
      return true;
    }
    if (id !== undefined && id !== this.#probe.id) return true;
    this.stop();
    if (id === undefined) this.#actions.giveUp(this.#probe.id, 'leaves the id out of its answer to');
    return false;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }
}
