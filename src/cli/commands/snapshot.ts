import { McpChatError } from '../../base/errors.ts';
import type { CommandContext } from '../context/context.ts';

export async function snapshot(_context: CommandContext): Promise<number> {
  throw new McpChatError('usage', '`mcp-chat snapshot` is not built yet.');
}
