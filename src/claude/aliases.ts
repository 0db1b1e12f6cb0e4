import { createHash } from 'node:crypto';

export const MAX_ALIAS = 64;
const HASH_LENGTH = 6;

export interface Wish {
  /** What the alias should read like. */
  text: string;
  /** Tells this wish from others of the same text, and stays the same from run to run. */
  identity: string;
}

/**
 * Gives each wish a distinct name of letters, digits, `_` and `-` that is not among `reserved`. Where the
 * plain spelling is contested or says too little, a hash follows it; a counter would depend on the order.
 */
export function grantAliases<W extends Wish>(wishes: W[], reserved: Iterable<string>): Map<W, string> {
  const taken = new Set(reserved);
  const spelled = wishes.map((wish) => ({ wish, ...spell(wish.text) }));
  const demand = new Map<string, number>();
  for (const { plain } of spelled) demand.set(plain, (demand.get(plain) ?? 0) + 1);

  const aliases = new Map<W, string>();
  for (const { wish, plain, complete } of spelled.sort((a, b) =>
    a.wish.identity < b.wish.identity ? -1 : 1,
  )) {
    let alias = complete && demand.get(plain) === 1 ? plain : withHash(plain, wish.identity);
    while (taken.has(alias)) alias = withHash(plain, alias === plain ? wish.identity : alias);
    taken.add(alias);
    aliases.set(wish, alias);
  }
  return aliases;
}

function spell(text: string): { plain: string; complete: boolean } {
  const unaccented = text.normalize('NFKD').replace(/\p{Mark}/gu, '');
  const plain = unaccented
    .split(/[^\w-]+/)
    .filter(Boolean)
    .join('_');
  return { plain, complete: plain !== '' && plain.length <= MAX_ALIAS && /^[ -~]*$/.test(unaccented) };
}

function withHash(plain: string, identity: string): string {
  const hash = createHash('sha256').update(identity).digest('hex').slice(0, HASH_LENGTH);
  return `${plain.slice(0, MAX_ALIAS - HASH_LENGTH - 1)}_${hash}`;
}
