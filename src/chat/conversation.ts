import type { Message, ThinkingMark } from '../claude/request.ts';

/** One query with all that history keeps of it. Every tool call in it has its result. */
export interface Exchange {
  /** As the user typed it. */
  query: string;
  messages: Message[];
  /** As it stood at the exchange's last request. */
  thinking: ThinkingMark;
}

export type Change = { type: 'exchange'; exchange: Exchange } | { type: 'undo'; exchange: Exchange };

/** History, in the Messages API's own blocks, exactly as they arrived. */
export class Conversation {
  readonly #exchanges: Exchange[];
  readonly #onChange?: (change: Change) => void;

  constructor(exchanges: Exchange[] = [], onChange?: (change: Change) => void) {
    this.#exchanges = [...exchanges];
    this.#onChange = onChange;
  }

  get exchanges(): readonly Exchange[] {
    return this.#exchanges;
  }

  /** An exchange that is not part of history until it is kept. */
  begin(query: string, messages: Message[]): Exchange {
    return {
      query,
      messages: [...messages],
      thinking: this.#exchanges.at(-1)?.thinking ?? { from: 0, context: '' },
    };
  }

  messagesThrough(exchange: Exchange): Message[] {
    return [...this.#exchanges, exchange].flatMap(({ messages }) => messages);
  }

  keep(exchange: Exchange): void {
    this.#exchanges.push(exchange);
    this.#onChange?.({ type: 'exchange', exchange });
  }

  undo(): Exchange | undefined {
    const exchange = this.#exchanges.pop();
    if (exchange) this.#onChange?.({ type: 'undo', exchange });
    return exchange;
  }
}
