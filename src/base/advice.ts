/**
 * What might help after an error or a warning. Code below `cli/` names the remedy, and the front end
 * puts it into words, because a flag or a slash command means nothing to a user of the library.
 */
export type Advice =
  | 'longer-timeout'
  | 'longer-connect-timeout'
  | 'legacy-protocol'
  | 'see-trace'
  | 'see-verbose'
  | 'reload'
  | 'use-url'
  | 'use-env'
  | 'use-client-id'
  | 'use-auth-header'
  | 'other-callback-url'
  | 'wider-scope'
  | 'logout'
  | 'other-model'
  | 'no-stream'
  | 'stream'
  | 'larger-results'
  | 'smaller-request'
  | 'tool-search';

/** An error, a warning or a finding. */
export interface Advised {
  message: string;
  advice?: Advice[];
}
