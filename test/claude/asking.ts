import { Claude } from '../../src/claude/client.ts';
import { standIn } from '../support/cli.ts';
import { text } from '../support/stand-in-api.ts';

export const user = (...content) => ({ role: 'user', content });
export const assistant = (...content) => ({ role: 'assistant', content });
export const image = (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } });

/** A `Claude` for this base URL, and all that it reports. */
export function claudeAt(baseURL, { stream = true, ...credentials } = {}) {
  const claude = new Claude({ stream, credentials: { apiKey: 'made-up', baseURL, ...credentials } });
  const events = [];
  const refusedTools = [];
  const ask = (input = {}, hooks = {}) =>
    claude.reply(
      {
        model: 'claude-sonnet-5-6',
        system: '',
        tools: [],
        messages: [user(text('Hi'))],
        thinking: { from: 0, context: '' },
        ...input,
      },
      {
        signal: new AbortController().signal,
        emit: (event) => events.push(event),
        onToolRefused: (alias) => refusedTools.push(alias),
        ...hooks,
      },
    );
  const failure = (input = {}, hooks = {}) =>
    ask(input, hooks).then(
      () => Promise.reject(new Error('It did not fail.')),
      (error) => error,
    );
  const warnings = () => events.filter(({ type }) => type === 'warning').map(({ message }) => message);
  return { claude, ask, failure, events, warnings, refusedTools };
}

/** The same, against a new stand-in API. */
export async function asking(script, options = {}, client = {}) {
  const api = await standIn(script, options);
  return { api, requests: api.requests, ...claudeAt(api.url, { apiKey: api.key, ...client }) };
}
