import type { Tool } from '@modelcontextprotocol/client';
import { type DefinedTool, defineTool } from '../claude/tool-definition.ts';
import { aliasesFor, nameFinding } from '../claude/tool-names.ts';
import { availableTools, fullName, type Owned } from '../mcp/catalog.ts';
import type { Server } from '../mcp/server.ts';

export type OfferedTool = Owned<Tool> & DefinedTool;

/** The tools of one request, by the names that the model knows them by. */
export type OfferedTools = Map<string, OfferedTool>;

export interface ToolPolicy {
  ask: 'destructive' | 'writes' | 'always' | 'never';
  offers?: (tool: Owned<Tool>) => boolean;
}

/** The servers' tools as the model sees them. */
export class Toolbox {
  readonly #servers: Server[];
  readonly #policy: ToolPolicy;
  readonly #defined = new WeakMap<Tool, DefinedTool>();
  readonly #alwaysAllowed = new Set<string>();
  /** By definition, so that a tool gets another try once its author has changed it. */
  readonly #refusedByApi = new Set<string>();

  constructor(servers: Server[], policy: ToolPolicy) {
    this.#servers = servers;
    this.#policy = policy;
  }

  async offer(signal?: AbortSignal): Promise<OfferedTools> {
    const all = await availableTools(this.#servers, signal);
    const aliases = aliasesOf(all);
    const snapshot: OfferedTools = new Map();
    for (const [index, owned] of all.entries()) {
      if (this.#policy.offers?.(owned) === false) continue;
      const alias = aliases[index] ?? owned.item.name;
      const tool = { ...owned, ...(await this.#prepare(owned, alias)) };
      const refused = this.#refusedByApi.size > 0 && this.#refusedByApi.has(JSON.stringify(tool.definition));
      if (!refused) snapshot.set(alias, tool);
    }
    return snapshot;
  }

  /** Takes a tool that the API refused out of this snapshot and all later ones. Gives the warning. */
  withdraw(snapshot: OfferedTools, alias: string, reason: string): string {
    const tool = snapshot.get(alias);
    snapshot.delete(alias);
    if (tool) this.#refusedByApi.add(JSON.stringify(tool.definition));
    return `The API refused the tool ${tool?.label ?? alias}, so we go on without it: ${reason}`;
  }

  needsApproval(tool: OfferedTool): boolean {
    const { ask } = this.#policy;
    if (ask === 'never' || this.#alwaysAllowed.has(fullName(tool))) return false;
    return ask === 'always' || tool.item.annotations?.destructiveHint === true;
  }

  alwaysAllow(tool: OfferedTool): void {
    this.#alwaysAllowed.add(fullName(tool));
  }

  async #prepare({ server, item }: Owned<Tool>, alias: string): Promise<DefinedTool> {
    const known = this.#defined.get(item);
    if (known?.definition.name === alias) return known;
    const defined = defineTool(item, alias);
    this.#defined.set(item, defined);
    for (const finding of [nameFinding(item.name), ...defined.findings]) {
      if (finding) server.report(finding);
    }
    await server.outputSchemas.compile(item);
    return defined;
  }
}

export function aliasesOf(all: Owned<Tool>[]): string[] {
  return aliasesFor(all.map(({ server, item }) => ({ server: server.name, name: item.name })));
}
