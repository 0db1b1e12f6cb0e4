import { isDeepStrictEqual } from 'node:util';
import { McpChatError, messageOf } from '../../../base/errors.ts';
import { count, cut, formatBytes, formatDuration } from '../../../base/text.ts';
import { type Ending, forModel } from '../../../chat/calls.ts';
import { safeJson } from '../../../terminal/sanitize.ts';
import { bold, dim, lines } from '../../../terminal/text.ts';
import type { Answer, Explorer } from '../command.ts';
import { indented, section } from '../tools/details.ts';

const MAX_RAW_STRING = 10_000;

/** One call from both sides: what the server sent, beside what the model got. */
export async function inspect([typed]: string[], { context, calls }: Explorer): Promise<Answer> {
  if (!calls?.total) throw new McpChatError('usage', 'No tool has been called yet.');
  const number = typed === undefined ? calls.total : Number(typed);
  const call = calls.get(number);
  if (!call) {
    throw new McpChatError('usage', `Give the number of a call, from ${calls.oldest} to ${calls.total}.`);
  }

  if ('use' in call) {
    const heading = bold(`Call ${number} of ${calls.total}: ${call.use.name}`);
    const { content, is_error } = call.result;
    return {
      text: lines([
        heading,
        section("The model's arguments", show(call.use.input)),
        section('The model got', show({ content, is_error })),
      ]),
    };
  }
  const { label, arguments: sent, ending, ms } = call;
  const modelArguments = 'modelArguments' in call ? call.modelArguments : undefined;
  const { blocks, isError } = forModel(ending, context.invocation.options.maxResultChars);
  const got = { content: blocks, ...(isError && { is_error: true }) };
  const text = lines([
    [bold(`Call ${number} of ${calls.total}: ${label}`), dim(`, ${formatDuration(ms)}`)],
    modelArguments && section("The model's arguments", show(modelArguments)),
    !isDeepStrictEqual(modelArguments, sent) && section('Sent to the server', show(sent)),
    'result' in ending
      ? section("The server's result", show(ending.result.raw, MAX_RAW_STRING))
      : section('No result', indented(messageOf(ending.failure))),
    section('Validation', `  ${verdictOf(ending)}`),
    section(modelArguments ? 'The model got' : 'The model would get', show(got)),
  ]);
  return { text };
}

function verdictOf(ending: Ending): string {
  if (!('result' in ending)) return 'Not checked: there is no result.';
  const { verdict } = ending.result;
  if (verdict.kind === 'valid') return 'Valid: it matches the outputSchema.';
  return verdict.kind === 'mismatch' ? verdict.reason : `Not checked: ${verdict.reason}.`;
}

function isEncodedMedia(key: string, text: string): boolean {
  return ['data', 'blob'].includes(key) && text.length > 64 && /^[\w+/=\r\n-]+$/.test(text);
}

function show(value: unknown, maxString = Infinity): string {
  const shortened = JSON.stringify(value, (key, inner: unknown) => {
    if (typeof inner !== 'string') return inner;
    if (isEncodedMedia(key, inner)) return `[${formatBytes(Buffer.byteLength(inner, 'base64'))} as base64]`;
    return inner.length > maxString
      ? `${cut(inner, maxString)}… [${count(inner.length, 'character')} in all]`
      : inner;
  });
  return indented(safeJson(JSON.parse(shortened), 2));
}
