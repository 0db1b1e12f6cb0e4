import { isDeepStrictEqual } from 'node:util';
import type { Tool } from '@modelcontextprotocol/client';
import type { Server } from '../../mcp/server.ts';
import { lines } from '../../terminal/text.ts';
import type { CommandContext } from '../context/context.ts';
import type { Answer } from './command.ts';

/** Restarts every server, and tries again those that never connected. */
export async function reload(context: CommandContext, signal: AbortSignal): Promise<Answer> {
  context.serverOutput.resetWarnings();
  const all = [...context.servers, ...context.unreachable];
  const reports = await context.terminal.status.during('Restarting', () =>
    Promise.all(all.map((server) => restart(server, context, signal))),
  );
  return { text: reports.some(Boolean) ? lines(reports) : undefined };
}

async function restart(
  server: Server,
  context: CommandContext,
  signal: AbortSignal,
): Promise<string | undefined> {
  const before = server.lastTools;
  try {
    await server.connect(signal);
    if (context.unreachable.delete(server)) context.servers.push(server);
    return `Restarted ${server.name}. ${describeChanges(before, (await server.tools(signal)).entries)}`;
  } catch (error) {
    context.serverOutput.showError(error, `${server.name} did not restart. `);
    return undefined;
  }
}

function describeChanges(before: Tool[], after: Tool[]): string {
  const old = new Map(before.map((tool) => [tool.name, tool]));
  const names = new Set(after.map(({ name }) => name));
  const changes = {
    added: after.filter(({ name }) => !old.has(name)),
    removed: before.filter(({ name }) => !names.has(name)),
    changed: after.filter((tool) => old.has(tool.name) && !isDeepStrictEqual(old.get(tool.name), tool)),
  };
  const sentences = Object.entries(changes)
    .filter(([, tools]) => tools.length > 0)
    .map(([how, tools]) => `Tools ${how}: ${tools.map(({ name }) => name).join(', ')}.`);
  return sentences.join(' ') || 'No tool was added, removed or changed.';
}
