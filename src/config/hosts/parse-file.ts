import { McpChatError } from '../../base/errors.ts';
import { readTextFile } from '../text-file.ts';
import type { ConfigNode } from './config-node.ts';
import { nodeFromData, parseJsonc } from './jsonc.ts';

/** Claude Code's ~/.claude.json also holds its history, and grows to megabytes. */
const MAX_CONFIG_BYTES = 20_000_000;

/** Reads JSON with comments or, for Codex, TOML. */
export async function parseFile(path: string): Promise<{ root: ConfigNode; isToml: boolean }> {
  const text = await readTextFile(path, MAX_CONFIG_BYTES);
  // A pipe or a copy may not have the extension.
  const isToml = /\.toml$/i.test(path) || /^[ \t]*\[mcp_servers\b/m.test(text);
  return { root: isToml ? await parseToml(path, text) : parseJsonc(path, text), isToml };
}

async function parseToml(path: string, text: string): Promise<ConfigNode> {
  const { parse, TomlError } = await import('smol-toml');
  try {
    return nodeFromData(parse(text, { integersAsBigInt: 'asNeeded' }), path);
  } catch (error) {
    if (!(error instanceof TomlError)) throw error;
    // The other lines of the message quote the file, which may hold a token.
    const [fault] = error.message.split('\n', 1);
    throw new McpChatError('config', `${path}:${error.line}:${error.column}: ${fault}.`);
  }
}
