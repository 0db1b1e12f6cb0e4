// biome-ignore-all lint/suspicious/noControlCharactersInRegex: keys are control characters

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
/** Alt-Enter, and Konsole's Shift-Enter. */
const NEW_LINE_KEYS = ['\x1b\r', '\x1b\n', '\x1bOM'];
/** The two ways in which terminals report a key with its modifiers: kitty's and xterm's. */
const KITTY_KEY = /^\x1b\[(?<code>\d+)[\d:]*(?:;(?<modifiers>\d+)[\d:;]*)?u$/;
const XTERM_KEY = /^\x1b\[27;(?<modifiers>\d+);(?<code>\d+)~$/;
const [SHIFT, ALT, CTRL] = [1, 2, 4];
/** From here on, kitty's codes stand for keys that type nothing. */
const FIRST_FUNCTION_KEY = 0xe000;
/** Characters, arrows, Home, End, Delete, and Alt with a character. Readline would type a part of any other. */
const KNOWN_TO_READLINE =
  /^(?:[^\x1c\x1d\x80-\x9f]|\x1b(?:[[O][A-DFH]|\[1;\d[A-DFH]|\[[13478](?:;\d)?~|[^[O]))$/u;

/** What a key means to us, however the terminal spelled it. Returns `undefined` for a key that does nothing. */
export function decodeKey(sent: string): string | undefined {
  if (sent === '\r\n') return ENTER;
  if (NEW_LINE_KEYS.includes(sent)) return NEW_LINE;
  const reported = (KITTY_KEY.exec(sent) ?? XTERM_KEY.exec(sent))?.groups;
  const key = reported ? withModifiers(Number(reported.code), Number(reported.modifiers ?? 1) - 1) : sent;
  return KNOWN_TO_READLINE.test(key) ? key : undefined;
}

function withModifiers(code: number, modifiers: number): string {
  if (code >= FIRST_FUNCTION_KEY) return '';
  const character = String.fromCharCode(code);
  if (character === ENTER) return modifiers & (SHIFT | ALT | CTRL) ? NEW_LINE : ENTER;
  if (modifiers & CTRL) return /[a-z]/i.test(character) ? String.fromCharCode(code & 0x1f) : '';
  return modifiers & ALT ? ESCAPE + character : character;
}
