export * from './examples/example-call.ts';
