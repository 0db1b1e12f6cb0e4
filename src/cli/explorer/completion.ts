export * from './completion/commands.ts';
