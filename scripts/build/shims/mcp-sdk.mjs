// The MCP SDK's own hook for each runtime. Node's version brings a second copy of Ajv, which never runs
// here: we check results in src/schema/validate.ts, and the demo's schemas are zod's.
export const CORS_IS_POSSIBLE = false;
export const { process } = globalThis;

export class DefaultJsonSchemaValidator {
  getValidator() {
    throw new Error("This build leaves out the MCP SDK's validator.");
  }
}
