export const SUBCOMMANDS = [
  'shell',
  'tools',
  'resources',
  'prompts',
  'call',
  'read',
  'prompt',
  'check',
  'conversations',
  'logout',
] as const;
