import type { FinishedCall } from '../../chat/calls.ts';

export type LoggedCall = Pick<FinishedCall, 'label' | 'arguments' | 'modelArguments' | 'ending' | 'ms'>;

const MAX_CALLS = 500;
const MAX_CHARS = 50_000_000;

/** The latest calls, numbered from 1, for `inspect`. Raw results can be huge, so old ones make way. */
export class CallLog {
  total = 0;
  readonly #kept: { call: LoggedCall; chars: number }[] = [];
  #chars = 0;

  add(call: LoggedCall): void {
    const chars = 'result' in call.ending ? JSON.stringify(call.ending.result.raw).length : 0;
    this.total++;
    this.#kept.push({ call, chars });
    this.#chars += chars;
    while (this.#kept.length > MAX_CALLS || (this.#kept.length > 1 && this.#chars > MAX_CHARS)) {
      this.#chars -= this.#kept.shift()?.chars ?? 0;
    }
  }

  get oldest(): number {
    return this.total - this.#kept.length + 1;
  }

  get(number: number): LoggedCall | undefined {
    return this.#kept[number - this.oldest]?.call;
  }
}
