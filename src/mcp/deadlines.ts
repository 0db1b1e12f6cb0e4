/** The longest delay that Node's timers take. The SDK's own timer can't be paused, so ours replace it. */
export const NO_SDK_TIMEOUT = 2 ** 31 - 1;

export interface Deadline {
  /** Aborts when the time is up. */
  signal: AbortSignal;
  restart(): void;
  clear(): void;
}

/** The timers of one server's requests, which stand still while its user is asked something. */
export class Deadlines {
  readonly #timers = new Set<NodeJS.Timeout>();
  #openQuestions = 0;

  start(seconds: number): Deadline {
    const expired = new AbortController();
    const timer = setTimeout(() => {
      if (this.#openQuestions === 0) expired.abort('Timed out');
    }, seconds * 1000);
    this.#timers.add(timer);
    return {
      signal: expired.signal,
      restart: () => timer.refresh(),
      clear: () => {
        clearTimeout(timer);
        this.#timers.delete(timer);
      },
    };
  }

  async whileAsking<T>(ask: () => Promise<T>): Promise<T> {
    this.#openQuestions++;
    try {
      return await ask();
    } finally {
      this.#openQuestions--;
      for (const timer of this.#timers) timer.refresh();
    }
  }

  get isAsking(): boolean {
    return this.#openQuestions > 0;
  }
}
