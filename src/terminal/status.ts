import { clearScreenDown, cursorTo, moveCursor } from 'node:readline';
import { clip } from './layout.ts';
import { type Overlay, type Screen, takesColour, takesEscapes, widthOf } from './screen.ts';
import { cyan, dim, lines, render, type Text } from './text.ts';

const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;
const BAR_WIDTH = 10;
const MAX_ROWS = 6;

export interface Progress {
  progress: number;
  total?: number;
  message?: string;
}

interface Task {
  label: string;
  since: number;
  progress?: Progress;
}

/** A spinner for each thing that we are waiting for, below all else. */
export class Status implements Overlay {
  readonly #screen: Screen;
  readonly #isQuiet: () => boolean;
  readonly #tasks = new Map<unknown, Task>();
  #timer?: NodeJS.Timeout;
  #rowsShown = 0;

  constructor(screen: Screen, isQuiet: () => boolean) {
    this.#screen = screen;
    this.#isQuiet = isQuiet;
    screen.overlays.add(this);
  }

  start(key: unknown, label: string): void {
    // Piped output may come back to this screen through `tee`, at moments that we can't know.
    const mayDraw = takesEscapes(process.stderr) && process.stdout.isTTY && !this.#isQuiet();
    if (!mayDraw || this.#tasks.has(key)) return;
    this.#tasks.set(key, { label, since: Date.now() });
    this.#timer ??= setInterval(() => this.#paint(), FRAME_MS).unref();
  }

  update(key: unknown, progress: Progress): void {
    const task = this.#tasks.get(key);
    if (task) task.progress = progress;
  }

  stop(key: unknown): void {
    if (this.#tasks.delete(key) && this.#tasks.size === 0) this.stopAll();
  }

  stopAll(): void {
    this.#tasks.clear();
    clearInterval(this.#timer);
    this.#timer = undefined;
    this.erase();
  }

  async during<T>(label: string, work: (onProgress: (progress: Progress) => void) => Promise<T>): Promise<T> {
    this.start(work, label);
    try {
      return await work((progress) => this.update(work, progress));
    } finally {
      this.stop(work);
    }
  }

  erase(): void {
    if (this.#rowsShown === 0) return;
    cursorTo(process.stderr, 0);
    moveCursor(process.stderr, 0, 1 - this.#rowsShown);
    clearScreenDown(process.stderr);
    this.#rowsShown = 0;
  }

  /** Left to the next frame, so that a flood of output is not slowed by redrawing. */
  draw(): void {}

  #paint(): void {
    const isPrompting = this.#screen.overlays.size > 1;
    if (isPrompting || this.#screen.isMidLine) return;
    const rows = [...this.#tasks.values()].slice(0, MAX_ROWS).map(row);
    this.erase();
    process.stderr.write(render(lines(rows), takesColour(process.stderr)));
    this.#rowsShown = rows.length;
  }
}

function row({ label, since, progress }: Task): Text {
  const elapsed = Date.now() - since;
  const frame = FRAMES[Math.floor(elapsed / FRAME_MS) % FRAMES.length];
  const width = widthOf(process.stderr) - 3;
  const figures = `${(elapsed / 1000).toFixed(1)}s${progress ? ` ${bar(progress)}` : ''}`;
  const words = `${clip(label, width - figures.length - 1)} ${figures} ${progress?.message ?? ''}`;
  return [cyan(frame), ' ', dim(clip(words, width))];
}

function bar({ progress, total }: Progress): string {
  if (!total) return `(${progress})`;
  const share = Math.min(Math.max(progress / total, 0), 1);
  return `${'█'.repeat(Math.round(share * BAR_WIDTH)).padEnd(BAR_WIDTH, '░')} ${Math.round(share * 100)}%`;
}
