import type { ServerEvent } from '../options.ts';

/** Python's SDK 1.x logs some 95 lines of validation errors for a method that it does not know. */
const ABOUT_PROBE = /Failed to validate|server\/discover/;
const TRACEBACK = /Traceback \(most recent call last\)/;
const MAX_HELD_LINES = 1000;

/** Passes on a server's stderr, but gathers into one event what it writes in answer to our probe. */
export class ProbeStderr {
  readonly #emit: (event: ServerEvent) => void;
  #isProbing = false;
  #held: string[] = [];

  constructor(emit: (event: ServerEvent) => void) {
    this.#emit = emit;
  }

  begin(): void {
    this.#isProbing = true;
  }

  /** What comes before the complaint, such as a banner or a prompt to log in, is passed on at once. */
  add(line: string): void {
    const holds =
      this.#isProbing && (this.#held.length > 0 || ABOUT_PROBE.test(line) || TRACEBACK.test(line));
    if (!holds) this.#emit({ type: 'stderr', line });
    else if (this.#held.push(line) === MAX_HELD_LINES) this.end();
  }

  end(): void {
    const lines = this.#held;
    this.#isProbing = false;
    this.#held = [];
    if (lines.length > 1 && lines.some((line) => ABOUT_PROBE.test(line)))
      this.#emit({ type: 'probe-stderr', lines });
    else for (const line of lines) this.#emit({ type: 'stderr', line });
  }
}
