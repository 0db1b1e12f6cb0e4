import type { ConfigNode } from './config-node.ts';

export type AskForInput = (question: string, hidden: boolean) => Promise<string>;

/** VS Code's `inputs`: values that the user types when a server first needs them. */
export class Inputs {
  readonly #secrets: string[];
  readonly #answers = new Map<string, string>();
  readonly #holders: ConfigNode[];
  readonly #ask: AskForInput | undefined;

  /** `holders` are the objects that may have an `inputs` list. Passwords are added to `secrets`. */
  constructor(holders: ConfigNode[], ask?: AskForInput, secrets: string[] = []) {
    this.#secrets = secrets;
    this.#holders = holders;
    this.#ask = ask;
  }

  async answer(id: string, usedAt: ConfigNode): Promise<string> {
    const answer = this.#answers.get(id) ?? (await this.#askFor(id, usedAt));
    this.#answers.set(id, answer);
    return answer;
  }

  async #askFor(id: string, usedAt: ConfigNode): Promise<string> {
    const input = this.#holders
      .flatMap((holder) => holder.get('inputs')?.items() ?? [])
      .find((candidate) => candidate.get('id')?.text() === id);
    if (!input) throw usedAt.error(`"inputs" has no entry with the id "${id}"`);
    const instead = `Use a variable in its place, as in \${env:NAME}`;
    if (input.get('type')?.text() === 'command') {
      throw usedAt.error(`the input "${id}" runs a VS Code command. ${instead}`);
    }
    if (!this.#ask) throw usedAt.error(`there is no terminal to ask for the input "${id}". ${instead}`);

    const hidden = input.get('password')?.flag() ?? false;
    const fallback = input.get('default')?.text() ?? '';
    const choices = (input.get('options')?.items() ?? []).map(valueOfOption);
    const question = [
      input.get('description')?.text() || id,
      choices.length > 0 ? ` (${choices.join(', ')})` : '',
      fallback && !hidden ? ` [${fallback}]` : '',
    ].join('');

    const answer = (await this.#ask(question, hidden)).trim() || fallback;
    if (choices.length > 0 && !choices.includes(answer)) {
      throw input.error(`the answer for "${id}" must be one of: ${choices.join(', ')}`);
    }
    if (hidden && answer) this.#secrets.push(answer);
    return answer;
  }
}

function valueOfOption(option: ConfigNode): string {
  return ((option.type === 'object' && option.get('value')) || option).text();
}
