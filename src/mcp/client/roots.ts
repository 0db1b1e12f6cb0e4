import { basename, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { ListRootsResult } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { statOf } from '../stdio/launch/programs.ts';

/** A server would skip a root that is not there, and may then work in some other folder. */
export function checkRoots(folders: string[] = []): void {
  for (const folder of folders) {
    if (!statOf(folder)?.isDirectory())
      throw new McpChatError('usage', `The root ${folder} is not a folder.`);
  }
}

/** The answer to `roots/list`. */
export function listRoots(folders: string[] = []): ListRootsResult {
  const paths = new Set(folders.map((folder) => resolve(folder)));
  return {
    roots: Array.from(paths, (path) => ({ uri: pathToFileURL(path).href, name: basename(path) || path })),
  };
}
