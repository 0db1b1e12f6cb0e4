import type { ElicitRequestFormParams, ElicitResult } from '@modelcontextprotocol/client';
import { McpChatError } from '../../base/errors.ts';
import { excerpt, nearest } from '../../base/text.ts';
import { SchemaNode } from '../../schema/node.ts';
import type { CommandContext } from '../context/context.ts';
import { isJsonObject, toAssignment } from '../tool-arguments/assignments.ts';
import { badArguments } from '../tool-arguments/json.ts';
import { parseArguments } from '../tool-arguments/parse.ts';
import { noSuchKey } from '../tool-arguments/typos.ts';
import { checkAnswer, toFormContent } from './form.ts';

const ofRun = new WeakMap<CommandContext, GivenAnswers>();

/** `call --answer`: fills in a server's forms from the command line. Each form takes the keys that it has. */
export class GivenAnswers {
  /** Why a form could not be filled in, and was cancelled. */
  failure?: McpChatError;
  readonly #words: string[];
  /** One JSON object in place of `key=value` words answers every form, unchecked. */
  readonly #isJson: boolean;
  readonly #unused: Set<string>;
  #lastForm?: SchemaNode;

  /** The one instance for a run, so that `call` learns what became of the answers. */
  static of(context: CommandContext): GivenAnswers {
    const answers = ofRun.get(context) ?? new GivenAnswers(context.invocation.options.answer ?? []);
    ofRun.set(context, answers);
    return answers;
  }

  /** Throws for a word that is malformed, so that the tool is not called. */
  constructor(words: string[]) {
    this.#words = words;
    this.#isJson = isJsonObject(words[0] ?? '');
    if (this.#isJson) toFormContent(parseArguments(words, {}).args);
    this.#unused = new Set(this.#isJson ? [] : words.map(keyOf));
  }

  fillIn({ message, requestedSchema }: ElicitRequestFormParams): ElicitResult {
    const form = SchemaNode.of(requestedSchema);
    this.#lastForm = form;
    try {
      const values = this.#isJson
        ? parseArguments(this.#words, {}).args
        : this.#valuesFor(form, requestedSchema);
      return { action: 'accept', content: toFormContent(values) };
    } catch (error) {
      if (!(error instanceof McpChatError)) throw error;
      this.failure ??= badArguments(
        `--answer does not fit the form "${excerpt(message, 100)}", so it was cancelled. ${error.message}`,
      );
      return { action: 'cancel' };
    }
  }

  /** After the call: what to say about answers that no form asked for, if there are any. */
  get unused(): string | undefined {
    if (!this.#lastForm) return 'The tool showed no form, so --answer was not used.';
    return this.#unused.size > 0
      ? `Part of --answer was not used. ${this.#typos(this.#lastForm)}`
      : undefined;
  }

  #valuesFor(form: SchemaNode, schema: ElicitRequestFormParams['requestedSchema']): Record<string, unknown> {
    const words = this.#words.filter((word) => form.declares(keyOf(word)));
    for (const word of words) this.#unused.delete(keyOf(word));
    const { args } = parseArguments(words, schema);
    const fields = form.fields.map(({ parameter }) => parameter);
    const others = fields.filter(({ name }) => !Object.hasOwn(args, name));

    // Once the form is accepted, it is too late to learn that `dry_run` was meant for `dryRun`.
    const unanswered = others.map(({ name }) => name);
    const typo = [...this.#unused].find((key) => nearest(key, unanswered) !== undefined);
    if (typo !== undefined) throw badArguments(noSuchKey(typo, form));

    const missing = others.filter((field) => field.required && !('default' in field)).map(({ name }) => name);
    if (missing.length > 0) throw badArguments(`Required, and missing: ${missing.join(', ')}.`);
    // Accepting is consent, which an answer that was meant for another form does not give.
    if (words.length === 0) {
      throw badArguments(`${this.#typos(form)} To accept the form as it stands, give --answer '{}'.`.trim());
    }
    for (const field of fields) if (Object.hasOwn(args, field.name)) checkAnswer(args[field.name], field);
    const defaults = others.filter((field) => 'default' in field).map((field) => [field.name, field.default]);
    return { ...Object.fromEntries(defaults), ...args };
  }

  #typos(form: SchemaNode): string {
    return Array.from(this.#unused, (key) => noSuchKey(key, form)).join(' ');
  }
}

function keyOf(word: string): string {
  return toAssignment(word).key;
}
