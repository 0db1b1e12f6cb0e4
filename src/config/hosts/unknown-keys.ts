import { type ConfigNode, simplifyKey } from './config-node.ts';
import { SERVER_LIST_KEYS } from './disabled-servers.ts';
import { KEYS } from './hosts.ts';
import { isListOfNames } from './tool-rules.ts';

const RESTRICTS =
  /(dis|en)abl|(ex|in)clud|allow|deny|denied|block|(white|black)list|restrict|forbid|hid(e|den)|ignore|omit|filter|only|permission|active/;

const OBEYED = ['disabled', 'enabled', ...KEYS.includeTools, ...KEYS.excludeTools];
/** These only spare the user a question in their own host, or switch on what is off by default there. */
const HARMLESS = ['alwaysAllow', 'enabledMcpjsonServers', 'enabledMcpServers', 'enableAllProjectMcpServers'];

const KNOWN_IN_ENTRY = new Set([...OBEYED, ...HARMLESS].map(simplifyKey));
// In a project of ~/.claude.json, `allowedTools` lists the tools that need no approval.
const KNOWN_IN_FILE = new Set(
  [...SERVER_LIST_KEYS, ...HARMLESS, 'excludeTools', 'allowedTools'].map(simplifyKey),
);

/** A warning for each key of a server's entry that may switch something off, and that we don't obey. */
export function unknownInEntry(entry: ConfigNode): string[] {
  const suspects = entry.members().filter(([key, node]) => {
    const name = simplifyKey(key);
    if (name !== 'tools') return RESTRICTS.test(name) && !KNOWN_IN_ENTRY.has(name) && !node.isEmpty;
    return !isListOfNames(node) && !isCodexToolSettings(node);
  });
  return suspects.map(warningAbout);
}

/** The same outside the entries. Most keys there are about other things, so it must name servers or tools. */
export function unknownInFile(holder: ConfigNode, isAboutMcp: boolean): string[] {
  const suspects = holder.members().filter(([key, node]) => {
    const name = simplifyKey(key);
    if (!RESTRICTS.test(name) || KNOWN_IN_FILE.has(name)) return false;
    if (node.type === 'array') return !node.isEmpty && (isAboutMcp || /mcp|servers|tools/.test(name));
    return (isAboutMcp || name.includes('mcp')) && node.is(!/enabl|allow/.test(name));
  });
  return suspects.map(warningAbout);
}

/** Under `tools`, Codex keeps settings such as each tool's `approval_mode`. */
function isCodexToolSettings(tools: ConfigNode): boolean {
  const isHarmless = (tool: ConfigNode): boolean =>
    tool.type === 'object' && !tool.members().some(([key]) => RESTRICTS.test(simplifyKey(key)));
  return tools.type === 'object' && tools.members().every(([, tool]) => isHarmless(tool));
}

function warningAbout([key, node]: [string, ConfigNode]): string {
  return node.describe(`"${key}" looks like a restriction, but we don't know it, so it is not applied`);
}
