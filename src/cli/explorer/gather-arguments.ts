export * from './calls/gather-arguments.ts';
