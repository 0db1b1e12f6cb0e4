import { type ApiRefusal, type Fallback, fallbacksFor } from './fallbacks.ts';
import type { ReplyHooks } from './model.ts';
import { type BuiltRequest, buildRequest, digest, type ModelInput } from './request.ts';

/** After so many tools in a row were refused with none accepted, the API is taken to refuse them all. */
const TOOLS_TRIED = 3;

/** What the API has been seen to refuse, so that later requests do without it from the start. */
export class KnownRefusals {
  readonly media = new WeakSet<object>();
  readonly #features = new Set<string>();

  has(without: Fallback['without'], input: ModelInput): boolean {
    return this.#features.size > 0 && this.#features.has(featureKey(without, input));
  }

  add(fallback: Fallback, input: ModelInput): void {
    if (fallback.without === 'media') for (const block of fallback.blocks) this.media.add(block);
    // The conversation remembers the thinking that it lost, and the toolbox a tool.
    else if (!['earlier-thinking', 'tool'].includes(fallback.without)) {
      this.#features.add(featureKey(fallback.without, input));
    }
  }
}

function featureKey(without: Fallback['without'], { model, effort, tools }: ModelInput): string {
  if (without === 'caching') return without;
  return [without, model, without === 'effort' && effort, without === 'all-tools' && digest(tools)].join();
}

/** The attempts at one reply. A fallback is only on trial until the API accepts a request with it. */
export class Attempts {
  readonly #input: ModelInput;
  readonly #refused: KnownRefusals;
  #onTrial: Fallback[] = [];
  readonly #confirmed = new Set<Fallback>();
  /** The last refusal, and what else might cure it. */
  #last?: { message: string; untried: Fallback[] };

  constructor(input: ModelInput, refused: KnownRefusals) {
    this.#input = input;
    this.#refused = refused;
  }

  build(): BuiltRequest {
    const media = new Set<object>(
      this.#onTrial.flatMap((one) => (one.without === 'media' ? one.blocks : [])),
    );
    return buildRequest(this.#reducedInput(), {
      caching: this.#isWithout('caching'),
      thinkingField: this.#isWithout('thinking-field'),
      media: (block) => media.has(block) || this.#refused.media.has(block),
    });
  }

  /** Chooses what the next attempt does without. Returns false if nothing is left to try. */
  fallBack(refusal: ApiRefusal, { request }: BuiltRequest): boolean {
    const latest = this.#onTrial.at(-1);
    // The next tool moves into the place of one that is left out, and may get the very same words.
    const didNotCure = this.#last?.message === refusal.message && latest?.without !== 'tool';
    if (didNotCure) this.#onTrial.pop();
    const [next, ...untried] =
      didNotCure && this.#last ? this.#last.untried : fallbacksFor(refusal, request, this.#reducedInput());
    if (!next) return false;
    this.#last = { message: refusal.message, untried };
    this.#onTrial.push(next);

    if (next.without === 'tool' && this.#leadingToolsRefused() === TOOLS_TRIED) {
      const warning = `The API refused each of the ${TOOLS_TRIED} tools that we tried, so we go on without any: ${refusal.message}`;
      const others = this.#onTrial.filter(({ without }) => without !== 'tool');
      this.#onTrial = [...others, { without: 'all-tools', warning }];
    }
    return true;
  }

  /** The API accepted the last request, so its fallbacks are remembered and reported. */
  confirm({ emit, onToolRefused }: ReplyHooks): void {
    this.#last = undefined;
    for (const fallback of this.#onTrial.filter((one) => !this.#confirmed.has(one))) {
      this.#confirmed.add(fallback);
      this.#refused.add(fallback, this.#input);
      if (fallback.without === 'tool') onToolRefused(fallback.alias, fallback.reason);
      else if (fallback.warning) emit({ type: 'warning', message: fallback.warning });
    }
  }

  #isWithout(feature: Fallback['without']): boolean {
    return (
      this.#onTrial.some(({ without }) => without === feature) || this.#refused.has(feature, this.#input)
    );
  }

  /** The API names the first tool that it refuses, so position 0 means that it has accepted none. */
  #leadingToolsRefused(): number {
    const tools = this.#onTrial.filter((fallback) => fallback.without === 'tool');
    return tools.every(({ position }) => position === 0) ? tools.length : 0;
  }

  #reducedInput(): ModelInput {
    const { tools, effort, thinking, messages } = this.#input;
    const aliases = this.#onTrial.flatMap((one) => (one.without === 'tool' ? one.alias : []));
    const left = this.#isWithout('all-tools') ? [] : tools.filter(({ name }) => !aliases.includes(name));
    // The last of the tools that are tried comes from the other end, where another server's tools are.
    if (this.#leadingToolsRefused() === TOOLS_TRIED - 1) left.reverse();
    return {
      ...this.#input,
      tools: left,
      effort: this.#isWithout('effort') ? undefined : effort,
      thinking: this.#isWithout('earlier-thinking') ? { ...thinking, from: messages.length } : thinking,
    };
  }
}
