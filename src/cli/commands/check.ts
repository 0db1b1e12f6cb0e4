import type { Tool } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { count, excerpt } from '../../base/text.ts';
import { toCheckFinding } from '../../check/check-server.ts';
import { type Examination, examine } from '../../check/examine.ts';
import { type Level, RULES } from '../../check/rules.ts';
import type { ServerSpec } from '../../config/server-spec.ts';
import { fullName } from '../../mcp/catalog.ts';
import { paragraph } from '../../terminal/layout.ts';
import { bold, cyan, dim, lines, red, type Text, yellow } from '../../terminal/text.ts';
import type { CommandContext } from '../context/context.ts';
import { commandFor } from '../explorer/command-for.ts';
import { exampleCall, PLACEHOLDER } from '../explorer/examples.ts';
import { describeServer } from '../explorer/listing.ts';
import { finish } from './explore-once.ts';

const COLOURS = { error: red, warning: yellow, note: cyan };

/** `mcp-chat check`: what is wrong with a server, where, why it matters, and how to fix it. */
export async function check(context: CommandContext): Promise<number> {
  const { terminal, invocation, prepared } = context;
  const examined = await terminal.status.during('Checking', () =>
    Promise.all(prepared.specs.map((spec) => examineOne(spec, context))),
  );
  const findings = examined.flatMap(({ server, findings: found }) =>
    found.map((one) => toCheckFinding(one, server.name)),
  );
  const tally = (level: Level): number => findings.filter((one) => one.level === level).length;
  const totals = `${count(tally('error'), 'error')} and ${count(tally('warning'), 'warning')}`;

  const connected = examined.filter(({ failure }) => !failure);
  const reports = examined.filter((one) => one.findings.length > 0).map((one) => report(one, context));
  const summary = connected.length > 0 ? [bold(`${totals}.`), closingAdvice(connected, context)] : [];
  const text = reports.length > 0 ? lines([...reports, ...summary]) : undefined;
  const fails = tally('error') > 0 || (invocation.options.strict && tally('warning') > 0);
  const verdict = fails ? new McpChatError('server', `The check failed, with ${totals}.`) : undefined;
  const error = examined.find(({ failure }) => failure)?.failure ?? verdict;

  const exitCode = finish(context, { text, json: { findings }, error });
  for (const { server, failure } of examined) {
    if (failure) context.serverOutput.showError(failure, examined.length > 1 ? `${server.name}: ` : '');
  }
  return exitCode;
}

function examineOne(spec: ServerSpec, context: CommandContext): Promise<Examination> {
  return examine({
    createServer: (overrides) => context.createServer(spec, overrides),
    onEvent: (event, server) => context.serverOutput.show(event, server),
    skipsProbe: context.invocation.options.protocol === 'legacy',
    signal: context.signal,
  });
}

function report({ server, findings, failure }: Examination, { terminal }: CommandContext): Text {
  const rules = [...new Set(findings.map(({ rule }) => rule))].filter(
    (rule) => !terminal.quiet || RULES[rule].level !== 'note',
  );
  const groups = rules.map((rule) => {
    const { level, why, fix } = RULES[rule];
    const places = findings
      .filter((one) => one.rule === rule)
      .map(({ tool, path, message }) => {
        const place = [tool && excerpt(tool, 200), path].filter(Boolean).join(' ');
        return paragraph(place ? `${place}: ${message}` : message, terminal.width, 2, false);
      });
    const advice = Object.entries({ Why: why, Fix: fix }).map(
      ([label, words]) => words && dim(paragraph(`${label}: ${words}`, terminal.width, 2)),
    );
    return lines([[COLOURS[level](level), ' ', bold(rule)], ...places, ...advice, '']);
  });
  return lines([failure ? `${server.name} (not connected)` : describeServer(server), '', ...groups]);
}

function closingAdvice(examined: Examination[], { invocation }: CommandContext): Text {
  const candidates = examined
    .flatMap(({ tools }) => tools)
    .filter(({ item }) => !item.annotations?.destructiveHint)
    .map((tool) => ({
      tool,
      words: exampleCall(examined.length > 1 ? fullName(tool) : tool.label, tool.item),
    }));
  const [best] = candidates.sort((a, b) => fitness(b.tool.item, b.words) - fitness(a.tool.item, a.words));
  return lines([
    'No tool was called. To check a result too:',
    `  ${commandFor(['call', '--strict', ...(best?.words ?? ['TOOL'])], invocation)}`,
  ]);
}

/** The best call to suggest changes nothing. Of those, it has no blank to fill in, and needs no network. */
function fitness({ annotations }: Tool, words: string[]): number {
  if (!annotations?.readOnlyHint) return 0;
  const isComplete = !words.slice(1).some((word) => word.includes(PLACEHOLDER));
  const isOffline = annotations.openWorldHint === false;
  return 1 + (isComplete ? 2 : 0) + (isOffline ? 1 : 0);
}
