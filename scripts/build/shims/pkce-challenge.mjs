// The MCP SDK imports this for OAuth, and it loads all of Web Crypto at once. Most runs never log in.
export default async function pkceChallenge(...args) {
  return (await import('../../../node_modules/pkce-challenge/dist/index.node.js')).default(...args);
}
