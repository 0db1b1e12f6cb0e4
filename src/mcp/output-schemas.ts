export type { OutputVerdict } from './tools/output-schemas.ts';
