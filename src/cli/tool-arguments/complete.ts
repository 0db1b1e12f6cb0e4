import type { SchemaNode } from '../../schema/node.ts';

/**
 * The keys that Tab offers: `name=` for a value, and `name.` for something that has fields, which are offered
 * once `typed` has got that far. A key in `used` is left out, unless repeating it adds to an array.
 */
export function keyChoices(parent: SchemaNode, typed: string, used: Set<string>): string[] {
  return parent.fields.flatMap((field) => {
    const { name, type } = field.parameter;
    if (used.has(name) && !type.endsWith('[]')) return [];
    const index = /^\.(\d{1,9})/.exec(typed.slice(name.length))?.[1] ?? 0;
    const holder = field.keys.length === 0 && field.is('array') ? field.item(Number(index)) : field;
    if (holder.keys.length === 0) return [`${name}=`];
    const prefix = `${holder.parameter.name}.`;
    return typed.startsWith(prefix) ? keyChoices(holder, typed, used) : [prefix];
  });
}
