import {
  type Client,
  isSpecType,
  METHOD_NOT_FOUND,
  type Prompt,
  ProtocolError,
  type RequestOptions,
  type Resource,
  type ResourceTemplateType,
  type Result,
  type Tool,
} from '@modelcontextprotocol/client';
import type { Report } from '../base/findings.ts';
import { isObject, type JsonObject, nestsTooDeeply } from '../base/json.ts';
import { count, excerpt } from '../base/text.ts';
import type { Connection } from './connection.ts';
import { originalOf } from './repair/answers.ts';
import { readTool, withoutBadFields } from './repair/entries.ts';

const MAX_PAGES = 2000;

export interface Listing<Entry> {
  entries: Entry[];
  /** As the server sent them, all pages merged. */
  raw: unknown[];
}

/** One listing in progress. */
export interface Lister {
  connection: Connection;
  options: RequestOptions;
  report: Report;
}

export async function listTools(lister: Lister): Promise<Listing<Tool>> {
  const { connection, options, report } = lister;
  const allowed = new Set<string>();
  const raw = await allPages(lister, 'tools', async (params) => {
    const page = await connection.client.listTools(params, { ...options, cacheMode: 'bypass' });
    for (const { name } of page.tools) allowed.add(name);
    return page;
  });
  const tools = new Map<string, Tool>();
  for (const entry of raw) {
    const tool = isObject(entry) ? readTool(entry, connection.isModern, report) : undefined;
    if (!tool) {
      report({ rule: 'tool-malformed', message: `A tool with no name was left out: ${quote(entry)}` });
    } else if (tools.has(tool.name)) {
      report({ rule: 'tool-duplicate', tool: tool.name, message: 'It is listed twice; the first is used.' });
    } else if (!allowed.has(tool.name)) {
      report({ rule: 'tool-malformed', tool: tool.name, message: 'Left out for an invalid x-mcp-header.' });
    } else {
      tools.set(tool.name, tool);
    }
  }
  return { entries: [...tools.values()], raw };
}

export async function listPrompts(lister: Lister): Promise<Listing<Prompt>> {
  const raw = await allPages(lister, 'prompts', (params, client, options) =>
    client.listPrompts(params, options),
  );
  return { entries: repairAll(raw, 'Prompt', lister.report).filter(isSpecType.Prompt), raw };
}

export async function listResources(lister: Lister): Promise<Listing<Resource>> {
  const raw = await allPages(lister, 'resources', (params, client, options) =>
    client.listResources(params, options),
  );
  return { entries: repairAll(raw, 'Resource', lister.report).filter(isSpecType.Resource), raw };
}

export async function listTemplates(lister: Lister): Promise<Listing<ResourceTemplateType>> {
  const raw = await allPages(lister, 'resourceTemplates', (params, client, options) =>
    client.listResourceTemplates(params, options).catch((error: unknown) => {
      // Templates have no capability of their own, so this is how a server says that it has none.
      if (error instanceof ProtocolError && error.code === METHOD_NOT_FOUND) return { resourceTemplates: [] };
      throw error;
    }),
  );
  return {
    entries: repairAll(raw, 'ResourceTemplate', lister.report).filter(isSpecType.ResourceTemplate),
    raw,
  };
}

async function allPages(
  { connection, options, report }: Lister,
  field: string,
  fetchPage: (params: { cursor?: string }, client: Client, options: RequestOptions) => Promise<Result>,
): Promise<unknown[]> {
  const entries: unknown[] = [];
  const onEarlierPages = new Set<string>();
  const cursors = new Set<string>();
  let cursor: string | undefined;
  for (let pages = 1; ; pages++) {
    const page = originalOf(await fetchPage({ ...connection.meta, cursor }, connection.client, options));
    const sent = entriesOf(page, field, report);
    const isOnlyPage = pages === 1 && typeof page.nextCursor !== 'string';
    if (isOnlyPage) return sent;

    const fresh = sent.filter((entry) => !onEarlierPages.has(JSON.stringify(entry)));
    for (const entry of fresh) {
      entries.push(entry);
      onEarlierPages.add(JSON.stringify(entry));
    }
    if (typeof page.nextCursor !== 'string') return entries;
    cursor = page.nextCursor;
    if (pages === MAX_PAGES || (cursors.has(cursor) && fresh.length === 0)) {
      const message = `Its list of ${field} never ends, so we stopped after ${count(pages, 'page')}.`;
      report({ rule: 'list-endless', message });
      return entries;
    }
    cursors.add(cursor);
  }
}

function entriesOf(page: JsonObject, field: string, report: Report): unknown[] {
  const malformed = (problem: string): void =>
    report({ rule: 'list-malformed', message: `In its list of ${field}, ${problem}.` });
  const { [field]: sent, nextCursor } = page;
  if (nextCursor !== undefined && typeof nextCursor !== 'string') {
    malformed('nextCursor is not a string, which we took for the end');
  }
  if (!Array.isArray(sent)) {
    malformed(`"${field}" is not an array`);
    return [];
  }
  const shallow = sent.filter((entry) => !nestsTooDeeply(entry));
  if (shallow.length < sent.length) malformed('an entry that is nested too deeply was left out');
  return shallow;
}

function repairAll(
  raw: unknown[],
  type: 'Prompt' | 'Resource' | 'ResourceTemplate',
  report: Report,
): unknown[] {
  return raw.map((entry) => {
    const { repaired, paths } = withoutBadFields(type, isObject(entry) ? entry : {});
    if (paths.length > 0) {
      const outcome = isSpecType[type](repaired) ? 'that was ignored' : 'so it was left out';
      report({
        rule: 'list-malformed',
        message: `A ${type} is malformed at ${paths[0]}, ${outcome}: ${quote(entry)}`,
      });
    }
    return repaired;
  });
}

function quote(entry: unknown): string {
  return excerpt(JSON.stringify(entry), 80);
}
