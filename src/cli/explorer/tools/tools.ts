import type { Tool } from '@modelcontextprotocol/client';
import { isObject } from '../../../base/json.ts';
import { catalog, findByName, type Owned } from '../../../mcp/catalog.ts';
import { type Answer, type Explorer, fromEachServer, rawEntries } from '../command.ts';
import { toolList } from '../listing.ts';

export async function tools([name]: string[], explorer: Explorer): Promise<Answer> {
  const { answers, error } = await fromEachServer(explorer, (server) => server.tools(explorer.signal));
  const all = catalog(answers);
  if (name === undefined) {
    const { terminal, invocation } = explorer.context;
    const text = invocation.options.json ? undefined : toolList(all, terminal.width);
    return { text, json: { tools: rawEntries(answers) }, error };
  }
  const tool = findByName(all, name, 'tool');
  const { raw } = await tool.server.tools(explorer.signal);
  const sent = raw.filter((entry) => isObject(entry) && entry.name === tool.item.name);
  const { toolDetails } = await import('./details.ts');
  return {
    text: toolDetails(tool, all, explorer),
    json: { tools: rawEntries([[tool.server, { raw: sent }]]) },
    error,
  };
}

export async function findTool(name: string, explorer: Explorer): Promise<Owned<Tool>> {
  const { answers, error } = await fromEachServer(explorer, (server) => server.tools(explorer.signal));
  // Without this, a tool of that server would only seem not to exist.
  if (error) explorer.context.terminal.warn(error.message);
  return findByName(catalog(answers), name, 'tool');
}
