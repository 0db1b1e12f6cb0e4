// Starts the tests' stand-in Messages API, for trying the chat without a key:
//   npx tsx scripts/stand-in.ts

import { isObject, parseJson } from '../src/base/json.ts';
import { excerpt } from '../src/base/text.ts';
import { blocksOf } from '../test/support/api-rules.ts';
import {
  type ApiRequest,
  call,
  lastResults,
  type Reply,
  resultText,
  say,
  startApi,
} from '../test/support/stand-in-api.ts';

function answer(request: ApiRequest): Reply {
  const query = blocksOf(request.messages.at(-1)?.content).findLast((block) => block.text)?.text;
  if (query === undefined) return quoteResults(request);

  const tools = request.tools?.map((tool) => tool.name) ?? [];
  const [, name = '', json = '{}'] = /^(\S+)(?:\s+(\{.*))?$/s.exec(query.trim()) ?? [];
  if (!tools.includes(name)) return explain(tools);
  const input = parseJson(json);
  return isObject(input) ? call(name, input) : say(`That is not a JSON object: \`${excerpt(json, 80)}\``);
}

function quoteResults(request: ApiRequest): Reply {
  const quotes = lastResults(request).map((result) => {
    const quoted = (resultText(result) || '(no text)').replace(/^/gm, '> ');
    return `The tool ${result.is_error ? 'failed' : 'answered'}:\n\n${quoted}`;
  });
  return say(quotes.join('\n\n') || 'There is no text to answer.');
}

function explain(tools: string[]): Reply {
  const choices = tools.map((name) => `\`${name}\``).join(', ') || 'none';
  return say(
    'I am a **stand-in** for Claude, and understand nothing. To make me call a tool, type its name ' +
      `and its arguments as JSON: \`TOOL {"key": "value"}\`.\n\nTools on offer: ${choices}.`,
  );
}

const api = await startApi(answer);
console.log('A stand-in Messages API is running; Ctrl-C stops it. In another terminal:\n');
for (const [name, value] of Object.entries(api.env)) console.log(`export ${name}=${value}`);
