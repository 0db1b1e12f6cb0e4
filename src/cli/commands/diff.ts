import { McpChatError } from '../../base/errors.ts';
import type { CommandContext } from '../context/context.ts';

export async function diff(_context: CommandContext): Promise<number> {
  throw new McpChatError('usage', '`mcp-chat diff` is not built yet.');
}
