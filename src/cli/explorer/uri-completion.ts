export * from './completion/uris.ts';
