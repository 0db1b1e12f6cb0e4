// string-width takes 9 ms to load, for its pattern of every emoji. ASCII and our own marks can be measured without it.
export default function stringWidth(text, options) {
  if (/^[ -~✓✗…·]*$/.test(text)) return text.length;
  return require('../../../node_modules/string-width/index.js').default(text, options);
}
