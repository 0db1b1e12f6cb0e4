import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { type Environment, lookUp } from './environment.ts';

/** The folder for all stored data. Tokens go there, so pass the shell's variables and not those of .env. */
export function homeDirectory(environment: Environment): string {
  const chosen = lookUp(environment, 'MCP_CHAT_HOME');
  return chosen ? resolve(expandTilde(chosen, environment)) : join(stateFolder(environment), 'mcp-chat');
}

export function userHome(environment: Environment): string {
  return lookUp(environment, process.platform === 'win32' ? 'USERPROFILE' : 'HOME') || homedir();
}

/** For a path that no shell has seen. */
export function expandTilde(path: string, environment: Environment): string {
  return path.replace(/^~(?=$|[\\/])/, () => userHome(environment));
}

function stateFolder(environment: Environment): string {
  // The XDG specification says to ignore a relative path.
  const xdg = lookUp(environment, 'XDG_STATE_HOME');
  if (xdg && isAbsolute(xdg)) return xdg;
  const home = userHome(environment);
  if (process.platform === 'darwin') return join(home, 'Library', 'Application Support');
  if (process.platform === 'win32') {
    return lookUp(environment, 'LOCALAPPDATA') || join(home, 'AppData', 'Local');
  }
  return join(home, '.local', 'state');
}
