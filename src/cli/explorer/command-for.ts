export * from './examples/command-for.ts';
