import { McpChatError, messageOf } from '../base/errors.ts';
import type { Finding } from '../base/findings.ts';
import { formatDuration } from '../base/text.ts';
import { type OfferedTool, Toolbox } from '../chat/toolbox.ts';
import { MODERN_REVISION, type Protocol, type ServerEvent, type ServerOptions } from '../mcp/options.ts';
import type { Server } from '../mcp/server.ts';
import { GRACE_MS } from '../mcp/stdio/process.ts';
import { RULES, type RuleId } from './rules.ts';
import { toolFindings } from './tool-rules.ts';

export interface Examination {
  server: Server;
  tools: OfferedTool[];
  findings: Finding<RuleId>[];
  /** Why it could not be connected to. What it did until then is among the findings. */
  failure?: McpChatError;
}

export interface Examiner {
  createServer(overrides: Partial<ServerOptions>): Server;
  /** Gets whatever is not a finding. */
  onEvent(event: ServerEvent, server: string): void;
  /** Whether the first connection skips the probe, and so learns nothing of the modern era. */
  skipsProbe: boolean;
  signal: AbortSignal;
}

/** Connects as the chat does, collects what that had to repair, and adds its own rules. It calls no tool. */
export async function examine(examiner: Examiner): Promise<Examination> {
  const { createServer, onEvent, signal } = examiner;
  const findings: Finding<RuleId>[] = [];
  const server = createServer({
    onEvent: (event, name) =>
      event.type === 'finding' ? findings.push(event.finding) : onEvent(event, name),
  });

  const start = performance.now();
  try {
    await server.connect(signal);
  } catch (failure) {
    if (signal.aborted || !(failure instanceof McpChatError)) throw failure;
    return { server, tools: [], findings: inOrder(findings), failure };
  }
  findings.push({
    rule: 'connect-time',
    message: `Connecting took ${formatDuration(performance.now() - start)}.`,
  });

  const tools = [...(await new Toolbox([server], { ask: 'never' }).offer(signal)).values()];
  for (const list of ['resources', 'templates', 'prompts'] as const) {
    await server[list](signal).catch((error: unknown) => {
      if (signal.aborted) throw error;
      findings.push({ rule: 'list-failed', message: `Its ${list} could not be listed: ${messageOf(error)}` });
    });
  }

  await server.close();
  if (server.ignoredEndOfInput) {
    findings.push({
      rule: 'no-exit',
      message: `It was still running ${formatDuration(GRACE_MS)} after its input ended.`,
    });
  }
  findings.push(await erasOf(server, examiner), ...toolFindings(tools));
  return { server, tools, findings: inOrder(findings) };
}

async function erasOf(first: Server, examiner: Examiner): Promise<Finding<RuleId>> {
  const revision = first.handshake.protocolVersion;
  const isModern = revision === MODERN_REVISION;
  // A connection that probed and then fell back has tried both eras already.
  const triedBoth = !isModern && !examiner.skipsProbe;
  const other = triedBoth ? undefined : await revisionOver(isModern ? 'legacy' : MODERN_REVISION, examiner);
  if (other) return { rule: 'eras', message: `It serves both eras: ${revision} and ${other}.` };
  const missing = isModern ? 'clients that start with initialize' : MODERN_REVISION;
  return { rule: 'eras', message: `It serves ${revision}, and not ${missing}.` };
}

/** Gives `undefined` if the server won't connect that way. */
async function revisionOver(
  protocol: Protocol,
  { createServer, signal }: Examiner,
): Promise<string | undefined> {
  const server = createServer({ protocol, onEvent: () => {} });
  try {
    await server.connect(signal);
    return server.handshake.protocolVersion;
  } catch (error) {
    if (signal.aborted) throw error;
    return undefined;
  } finally {
    await server.close();
  }
}

/** By rule, and each fault once: a repair and a rule of our own can both see it, in different words. */
function inOrder(findings: Finding<RuleId>[]): Finding<RuleId>[] {
  const keyOf = ({ rule, tool, path, message }: Finding<RuleId>): string => {
    if (rule === 'tool-size') return JSON.stringify([rule, tool]);
    return JSON.stringify(rule === 'schema-invalid' ? [rule, tool, path] : [rule, tool, path, message]);
  };
  const unique = new Map<string, Finding<RuleId>>();
  for (const finding of findings) if (!unique.has(keyOf(finding))) unique.set(keyOf(finding), finding);
  const order = Object.keys(RULES);
  return [...unique.values()].sort((a, b) => order.indexOf(a.rule) - order.indexOf(b.rule));
}
