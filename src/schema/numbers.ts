/** The first number in a JSON text that would lose digits when parsed, as a 64-bit id does. */
export function roundedNumberIn(json: string): string | undefined {
  const outsideStrings = json.replace(/\\./g, '').replace(/"[^"]*"/g, '');
  return outsideStrings.match(/-?\d[\d.e+-]*/gi)?.find((numeral) => !isExact(numeral));
}

export function isExact(numeral: string): boolean {
  const number = Number(numeral);
  return Number.isFinite(number) && significantDigits(String(number)) === significantDigits(numeral);
}

function significantDigits(numeral: string): string | undefined {
  return /[1-9](?:\d*[1-9])?/.exec(numeral.replace(/e.*|\./gi, ''))?.[0];
}
