import type { Tool } from '@modelcontextprotocol/client';
import picomatch from 'picomatch';
import { didYouMean } from '../../base/text.ts';
import type { ToolPolicy } from '../../chat/toolbox.ts';
import { availableTools, fullName, type Owned } from '../../mcp/catalog.ts';
import type { Options } from '../command-line/options.ts';
import type { CommandContext } from '../context/context.ts';

type Matcher = (tool: Owned<Tool>) => boolean;

export function toolPolicy(options: Options): ToolPolicy {
  const { ask, yes, allow, deny = [] } = options;
  const isAllowed = allow ? matcher(allow, options) : () => true;
  const isDenied = matcher(deny, options);
  return { ask: yes ? 'never' : ask, offers: (tool) => isAllowed(tool) && !isDenied(tool) };
}

/** A slip in `--deny` would otherwise leave the tool on offer, with nothing to show for it. */
export async function warnOfIdleGlobs({
  invocation: { options },
  servers,
  terminal,
  signal,
}: CommandContext): Promise<void> {
  for (const flag of ['allow', 'deny'] as const) {
    for (const glob of options[flag] ?? []) {
      const tools = await availableTools(servers, signal);
      if (tools.some(matcher([glob], options))) continue;
      const labels = tools.map(({ label }) => label);
      terminal.warn(`--${flag} ${glob} matches no tool.${didYouMean(glob, labels)}`);
    }
  }
}

function matcher(globs: string[], { config }: Options): Matcher {
  const compile = (chosen: string[]): ((name: string) => boolean) =>
    picomatch(chosen.filter(Boolean).map(flatten), { nonegate: true });
  const matchesName = compile(globs);
  // A lone server's name is its own choice, so `read*` must not take in every tool of one called `reader`.
  const matchesFullName = compile(globs.filter((glob) => config !== undefined || glob.includes(':')));
  return (tool) => matchesName(flatten(tool.item.name)) || matchesFullName(flatten(fullName(tool)));
}

/** A name is no path: its slashes and dots are swapped out, so that `*` matches them like any other character. */
function flatten(text: string): string {
  return text
    .replaceAll('/', '∕')
    .replaceAll('.', '․')
    .replace(/[\n\r\u2028\u2029]/g, ' ');
}
