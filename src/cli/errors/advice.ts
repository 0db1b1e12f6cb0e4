import type { Advice, Advised } from '../../base/advice.ts';

const SENTENCES: Record<Advice, string> = {
  'longer-timeout': '--timeout allows more time.',
  'longer-connect-timeout': '--connect-timeout allows more time.',
  'legacy-protocol': 'If it ignores all that comes before initialize, add --protocol legacy.',
  'see-trace': '--trace shows it.',
  'see-verbose': '-v shows the details.',
  reload: 'Fix it, then reload.',
  'use-url': 'Use: mcp-chat --url URL',
  'use-env': 'Use --env NAME=VALUE before the command.',
  'use-client-id': 'Give a registered client with --client-id.',
  'use-auth-header': 'If the server takes a key, use --header "Authorization: Bearer KEY".',
  'other-callback-url': 'Stop the program that uses that port, or give another with --callback-url.',
  'wider-scope': 'Add it with --scope.',
  logout: 'If you expected that, run `mcp-chat logout` with its URL.',
  'other-model': 'Choose another with --model or ANTHROPIC_MODEL.',
  'no-stream': 'If it cannot stream, try --no-stream.',
  stream: 'Without --no-stream, a long reply arrives piece by piece.',
  'larger-results': '--max-result-chars allows more.',
  'smaller-request': 'Ask for less, start again with clear, or offer fewer tools with --allow.',
  'tool-search': 'With --tool-search, the model gets only the tools that it looks for.',
};

/** The message, followed by what a user of the command can do about it. */
export function withAdvice({ message, advice = [] }: Advised): string {
  return [message, ...advice.map((remedy) => SENTENCES[remedy])].join(' ');
}
