import { mapStrings } from './json.ts';

/** Hiding a shorter value, such as a dummy key or that of `X-Version: 2`, would garble innocent text. */
const MIN_SECRET_LENGTH = 6;

/** Credentials that must stay out of messages, traces and saved files, even if a peer echoes them. */
export class Secrets {
  /** The longest comes first, because it may contain another. */
  #spellings: string[] = [];

  constructor(secrets: (string | undefined)[] = []) {
    for (const secret of secrets) this.add(secret);
  }

  add(secret: string | undefined): void {
    if (secret === undefined || secret.length < MIN_SECRET_LENGTH) return;
    const inJson = JSON.stringify(secret).slice(1, -1);
    const inUrl = encodeURIComponent(secret.toWellFormed());
    const spellings = new Set([...this.#spellings, secret, inJson, inUrl]);
    this.#spellings = [...spellings].sort((a, b) => b.length - a.length);
  }

  copy(): Secrets {
    const copy = new Secrets();
    copy.#spellings = this.#spellings;
    return copy;
  }

  areIn(text: string): boolean {
    return this.#spellings.some((secret) => text.includes(secret));
  }

  hide(text: string): string {
    return this.#spellings.reduce((rest, secret) => rest.replaceAll(secret, '[hidden]'), text);
  }

  /** A copy of a JSON value, with the secrets hidden in every key and string. */
  hideInJson(value: unknown): unknown {
    return mapStrings(value, (text) => this.hide(text));
  }
}
