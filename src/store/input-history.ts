import { join } from 'node:path';
import writeFileAtomic from 'write-file-atomic';
import { messageOf } from '../base/errors.ts';
import { appendRecords, readRecords, toLine } from './json-lines.ts';

const HEADER = { format: 'mcp-chat-history', version: 1 };
const KEPT_LINES = 1000;
/** A longer line is a paste, which stays in the history of this run alone. */
const MAX_SAVED_CHARS = 10_000;

/** What the arrow keys bring back. */
export class InputHistory {
  /** Oldest first. */
  readonly lines: string[] = [];
  #save?: (line: string) => void;

  /** A history that lasts between runs, unless its file is from a newer version. */
  static async open(
    home: string,
    name: string,
    onWriteError: (message: string) => void,
  ): Promise<InputHistory> {
    const history = new InputHistory();
    const path = join(home, `${name}-history.jsonl`);
    try {
      for await (const record of readRecords(path)) {
        if (Number(record?.version) > HEADER.version) return new InputHistory();
        if (typeof record?.line === 'string') history.lines.push(record.line);
      }
      if (history.lines.length > 2 * KEPT_LINES) {
        history.lines.splice(0, history.lines.length - KEPT_LINES);
        const records = [HEADER, ...history.lines.map((line) => ({ line }))];
        await writeFileAtomic(path, records.map(toLine).join(''), { mode: 0o600 });
      }
    } catch {
      // Most often there is no file yet. Any other fault shows when a line is saved.
    }
    history.#save = (line) => {
      try {
        appendRecords(path, HEADER, [{ line }]);
      } catch (error) {
        onWriteError(messageOf(error));
      }
    };
    return history;
  }

  add(line: string): void {
    if (line === this.lines.at(-1)) return;
    this.lines.push(line);
    if (line.length <= MAX_SAVED_CHARS) this.#save?.(line);
  }
}
