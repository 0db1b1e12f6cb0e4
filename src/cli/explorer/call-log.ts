export * from './calls/call-log.ts';
