import { McpChatError } from '../../base/errors.ts';
import type { CommandContext } from '../context/context.ts';

export async function test(_context: CommandContext): Promise<number> {
  throw new McpChatError('usage', '`mcp-chat test` is not built yet.');
}
