import type { ElicitRequestParams, ElicitResult } from '@modelcontextprotocol/client';
import { describeFinding } from '../base/findings.ts';
import type { ServerEvent } from '../mcp/options.ts';
import { checkFunctions, misuse } from './options.ts';
import type { ConnectionOptions } from './types.ts';

const MAX_KEPT_WARNINGS = 1000;

/**
 * Calls a program's listeners. One that throws must not stop us between a tool call and its result,
 * and is no fault of the server's or of ours, so its error is kept and thrown as it is afterwards.
 */
export class Listeners {
  /** Kept until a chat passes them on, since the library prints nothing. */
  readonly warnings: string[] = [];
  readonly #options: ConnectionOptions;
  readonly #errors: unknown[] = [];

  constructor(options: ConnectionOptions = {}) {
    const { onElicit, onLog, onWarning } = options;
    checkFunctions({ onElicit, onLog, onWarning });
    this.#options = options;
  }

  notify<Value>(listener: ((value: Value) => void) | undefined, value: Value): void {
    try {
      listener?.(value);
    } catch (error) {
      this.#errors.push(error);
    }
  }

  throwKeptError(): void {
    if (this.#errors.length > 0) throw this.#errors.splice(0)[0];
  }

  readonly onEvent = (event: ServerEvent, server: string): void => {
    if (event.type === 'log')
      this.notify(this.#options.onLog, { level: event.level, text: event.text, data: event.data });
    if (event.type === 'finding') this.#warn(describeFinding(event.finding, server));
    if (event.type === 'notice') this.#warn(event.message);
    if (event.type === 'changed')
      this.#warn(`${server} has changed its tools, its instructions or its version.`);
  };

  readonly elicit = async (params: ElicitRequestParams): Promise<ElicitResult> => {
    const { onElicit } = this.#options;
    if (!onElicit) return { action: 'decline' };
    try {
      const answer = await onElicit(params);
      const { isSpecType } = await import('@modelcontextprotocol/client');
      // The SDK would send the server an error in place of a malformed answer, and tell nobody.
      if (isSpecType.ElicitResult(answer)) return answer;
      throw misuse('onElicit', "a function that returns MCP's answer, such as { action: 'accept', content }");
    } catch (error) {
      this.#errors.push(error);
      return { action: 'cancel' };
    }
  };

  #warn(message: string): void {
    if (this.warnings.length < MAX_KEPT_WARNINGS) this.warnings.push(message);
    this.notify(this.#options.onWarning, message);
  }
}
