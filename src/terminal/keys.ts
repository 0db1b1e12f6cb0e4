// biome-ignore-all lint/suspicious/noControlCharactersInRegex: keys are control characters

const BACKSPACE = '\x7f';
export const CTRL_C = '\x03';
export const CTRL_D = '\x04';
export const CTRL_Z = '\x1a';
export const ENTER = '\r';
export const ESCAPE = '\x1b';
/** Ctrl-J, or Enter with Shift, Alt or Ctrl. */
export const NEW_LINE = '\n';
export const TAB = '\t';

/** One character, or the whole of what a key such as an arrow sends. */
export const KEY = /\x1b\x1b?(?:\[\[?[0-?]*[$@-~]|O\d*[A-Za-z])|\x1b[^\x1b]|\r\n|./gsu;
/** Alt-Enter, and what Konsole and some key bindings send for Shift-Enter. */
const NEW_LINE_KEYS = ['\x1b\r', '\x1b\n', '\x1bOM', '\x1b[13;2~'];
/** The two ways in which terminals report a key with its modifiers. `latin` is the same key on a US keyboard. */
const KITTY_KEY = /^\x1b\[(?<code>\d+)(?::\d*(?::(?<latin>\d+))?)?(?:;(?<modifiers>\d+)[\d:;]*)?u$/;
const XTERM_KEY = /^\x1b\[27;(?<modifiers>\d+);(?<code>\d+)~$/;
/** The modifiers of an arrow, Home, End or Delete. */
const CURSOR_MODIFIERS = /(?<=^\x1b\[\d;)\d+(?=[A-DFH~]$)/;
const [SHIFT, ALT, CTRL] = [1, 2, 4];
/** Caps Lock and Num Lock, which kitty counts among the modifiers. */
const LOCKS = 64 | 128;
/** From here on, kitty's codes stand for function keys and the keypad. */
const FIRST_FUNCTION_KEY = 0xe000;
const FIRST_KEYPAD_KEY = 57399;
/** The keypad in the order of kitty's codes, as the main keys that do the same. */
const KEYPAD = [
  ...'0123456789./*-+\r=,',
  ...['D', 'C', 'A', 'B', '5~', '6~', 'H', 'F', '2~', '3~'].map((end) => `\x1b[${end}`),
];
/** Characters, arrows, Home, End, Delete, and Alt with a character. Readline would type a part of any other. */
const KNOWN_TO_READLINE =
  /^(?:[^\x1c\x1d\x80-\x9f]|\x1b(?:[[O][A-DFH]|\[1;\d[A-DFH]|\[[13478](?:;\d)?~|[^[O]))$/u;

/** What a key means to us, however the terminal spelled it. Returns `undefined` for a key that does nothing. */
export function decodeKey(sent: string): string | undefined {
  if (sent === '\r\n') return ENTER;
  if (NEW_LINE_KEYS.includes(sent)) return NEW_LINE;
  const reported = (KITTY_KEY.exec(sent) ?? XTERM_KEY.exec(sent))?.groups;
  const key = reported
    ? fromReport(reported)
    : sent.replace(CURSOR_MODIFIERS, (modifiers) => String(heldKeys(modifiers) + 1));
  return KNOWN_TO_READLINE.test(key) ? key : undefined;
}

/** What a terminal without such reports sends for the same keys, except that Enter with a modifier differs. */
function fromReport({ code, latin, modifiers = '1' }: Record<string, string | undefined>): string {
  const held = heldKeys(modifiers);
  // Command or Super makes it a shortcut of the desktop's.
  if (held > (SHIFT | ALT | CTRL)) return '';
  // Ctrl-C must work in a Cyrillic layout too.
  const key = keyFor(Number(held & CTRL && Number(code) > 0x7f ? (latin ?? code) : code));
  if (key === ENTER) return held ? NEW_LINE : ENTER;
  if (held & CTRL && key !== BACKSPACE) return /^[a-z]$/i.test(key) ? keyFor(key.charCodeAt(0) & 0x1f) : '';
  return held & ALT ? ESCAPE + key : key;
}

/** A terminal sends one more than the sum of the modifiers' bits. */
function heldKeys(modifiers: string): number {
  return (Number(modifiers) - 1) & ~LOCKS;
}

function keyFor(code: number): string {
  return code < FIRST_FUNCTION_KEY ? String.fromCharCode(code) : (KEYPAD[code - FIRST_KEYPAD_KEY] ?? '');
}
