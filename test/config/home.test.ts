import { resolve } from 'node:path';
import { expect, test } from 'vitest';
import { homeDirectory } from '../../src/config/home.ts';

const usual = process.platform === 'darwin' ? '/me/Library/Application Support' : '/me/.local/state';

test.each([
  [{ MCP_CHAT_HOME: '/data', XDG_STATE_HOME: '/state' }, '/data'],
  [{ MCP_CHAT_HOME: 'data' }, resolve('data')],
  [{ MCP_CHAT_HOME: '~/data' }, '/me/data'],
  [{ MCP_CHAT_HOME: '', XDG_STATE_HOME: '/state' }, '/state/mcp-chat'],
  [{ XDG_STATE_HOME: 'relative' }, `${usual}/mcp-chat`],
  [{}, `${usual}/mcp-chat`],
])('with %j, data goes to %s', (environment, expected) => {
  expect(homeDirectory({ HOME: '/me', ...environment })).toBe(expected);
});
