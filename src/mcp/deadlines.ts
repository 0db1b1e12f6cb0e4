/** The longest delay that Node's timers take. The SDK's own timer can't be paused, so ours replace it. */
export const NO_SDK_TIMEOUT = 2 ** 31 - 1;

const TICK_MS = 100;

export interface Deadline {
  /** Aborts when the time is up. */
  signal: AbortSignal;
  restart(): void;
  clear(): void;
}

/** The timers of one server's requests. They do not run while its user is asked something. */
export class Deadlines {
  #openQuestions = 0;

  /**
   * It counts ticks, not the clock. After Ctrl-Z, or a laptop's sleep, a plain timer would fire
   * before we had read the answer that came in the meantime.
   */
  start(seconds: number): Deadline {
    const expired = new AbortController();
    const allowed = Math.ceil((seconds * 1000) / TICK_MS);
    let ticks = 0;
    const timer = setInterval(() => {
      ticks = this.isAsking ? 0 : ticks + 1;
      if (ticks >= allowed) expired.abort('Timed out');
    }, TICK_MS);
    return {
      signal: expired.signal,
      restart: () => {
        // The tick that is under way does not count.
        ticks = -1;
      },
      clear: () => clearInterval(timer),
    };
  }

  async whileAsking<T>(ask: () => Promise<T>): Promise<T> {
    this.#openQuestions++;
    try {
      return await ask();
    } finally {
      this.#openQuestions--;
    }
  }

  get isAsking(): boolean {
    return this.#openQuestions > 0;
  }
}
