import { UriTemplate } from '@modelcontextprotocol/client';
import type { Server } from './server.ts';

/** Gives a way to ask which servers list a URI, or have a template for it. One whose lists fail has none. */
export async function resourceOwners(
  servers: Server[],
  signal: AbortSignal,
): Promise<(uri: string) => Server[]> {
  const offers = await Promise.all(servers.map((server) => offerOf(server, signal)));
  return (uri) => {
    const listing = offers.filter(({ uris }) => uris.includes(uri));
    const owners =
      listing.length > 0
        ? listing
        : offers.filter(({ templates }) => templates.some((one) => matches(one, uri)));
    return owners.map(({ server }) => server);
  };
}

export async function offerOf(
  server: Server,
  signal: AbortSignal,
): Promise<{ server: Server; uris: string[]; templates: string[] }> {
  const none = (): { entries: [] } => ({ entries: [] });
  const [resources, templates] = await Promise.all([
    server.resources(signal).catch(none),
    server.templates(signal).catch(none),
  ]);
  return {
    server,
    uris: resources.entries.map(({ uri }) => uri),
    templates: templates.entries.map(({ uriTemplate }) => uriTemplate),
  };
}

function matches(template: string, uri: string): boolean {
  try {
    // Without a scheme, a template such as `{path}` would claim every word.
    return uri.includes(':') && new UriTemplate(template).match(uri) !== null;
  } catch {
    return false;
  }
}
