export type { ConnectionContext as ServerContext } from './options.ts';
