import type {
  ElicitRequestFormParams,
  ElicitRequestParams,
  ElicitRequestURLParams,
  ElicitResult,
} from '@modelcontextprotocol/client';
import { isObject } from '../base/json.ts';
import { type Parameter, parametersOf } from '../base/schema/parameters.ts';
import { excerpt } from '../base/text.ts';
import { compileSchema } from '../mcp/validator.ts';
import { safeJson } from '../terminal/sanitize.ts';
import type { Terminal } from '../terminal/terminal.ts';
import { bold, dim, lines, yellow } from '../terminal/text.ts';
import { badArguments } from './arguments/json.ts';
import { typedItem, typedValue } from './arguments/types.ts';
import { askForValue, choose, type Dialogue } from './questions.ts';

type Content = NonNullable<ElicitResult['content']>;

/** A server's question to the user. As the specification asks: name the server, and let the user review or refuse. */
export async function elicit(
  request: ElicitRequestParams,
  server: string,
  terminal: Terminal,
  signal: AbortSignal,
): Promise<ElicitResult> {
  if (!terminal.canAsk) {
    terminal.warn(
      `${server} asked "${excerpt(request.message, 200)}". There is no terminal, so we declined.`,
    );
    return { action: 'decline' };
  }
  return terminal.dialogue((ask) => {
    terminal.tell([bold(`${server} asks: `), request.message]);
    const dialogue = { ask, terminal, signal };
    return request.mode === 'url' ? visit(request, dialogue) : fillIn(request, dialogue);
  });
}

/** The URL is shown in full, and is never fetched by us. */
async function visit(request: ElicitRequestURLParams, dialogue: Dialogue): Promise<ElicitResult> {
  const { terminal } = dialogue;
  const url = URL.parse(request.url);
  if (url?.protocol !== 'https:' && url?.protocol !== 'http:') {
    terminal.error(`We declined to open ${excerpt(request.url, 200)}, which is not a web address.`);
    return { action: 'decline' };
  }
  terminal.tell(
    lines([
      `  ${url.href}`,
      ['  Site: ', bold(url.host)],
      url.hostname.includes('xn--') &&
        yellow('  Its name has non-ASCII letters, which may imitate another site.'),
      url.protocol === 'http:' && yellow('  The connection to it is not encrypted.'),
    ]),
  );
  const answer = await choose('Open it in your browser?', ['yes', 'no', 'cancel'], dialogue);
  if (answer !== 'yes') return refusal(answer);
  (await import('./browser.ts')).openInBrowser(url);
  return { action: 'accept' };
}

async function fillIn(
  { requestedSchema }: ElicitRequestFormParams,
  dialogue: Dialogue,
): Promise<ElicitResult> {
  const fields = parametersOf(requestedSchema);
  const consent = await choose(
    fields.length > 0 ? 'Fill in its form?' : 'Accept?',
    ['yes', 'no', 'cancel'],
    dialogue,
  );
  if (consent !== 'yes') return refusal(consent);
  if (fields.length === 0) return { action: 'accept', content: {} };
  for (;;) {
    const answers: [string, Content[string]][] = [];
    for (const field of fields) {
      const titles = titlesOf(field);
      if (titles) dialogue.terminal.tell(dim(titles));
      const answer = await askForValue(field, (text) => readAnswer(text, field), dialogue);
      if (!answer) return { action: 'cancel' };
      if (isFormValue(answer.value)) answers.push([field.name, answer.value]);
    }
    const content = Object.fromEntries(answers);
    dialogue.terminal.tell(safeJson(content, 2));
    const verdict = await choose('Send this?', ['yes', 'edit', 'no', 'cancel'], dialogue);
    if (verdict === 'yes') return { action: 'accept', content };
    if (verdict !== 'edit') return refusal(verdict);
  }
}

function readAnswer(text: string, field: Parameter): unknown {
  const { name, schema, required } = field;
  if (text.trim() === '') {
    if (required && !('default' in field)) throw badArguments(`${name} is required. Ctrl-D cancels.`);
    return field.default;
  }
  const value =
    schema.type === 'array' && !text.startsWith('[')
      ? text.split(',').map((item, index) => typedItem(item.trim(), index, field))
      : typedValue(text, field);
  const verdict = compileSchema({ properties: { [name]: schema } })({ [name]: value });
  if (verdict.kind === 'invalid') throw badArguments(`${verdict.problem.replace(/^\//, '')}.`);
  return value;
}

/** A form may give its field a title, and each choice a title to go with the value that is typed. */
function titlesOf({ schema }: Parameter): string {
  const item = isObject(schema.items) ? schema.items : schema;
  const choices = [item.oneOf, item.anyOf]
    .flat()
    .filter(isObject)
    .map((one) => `${one.const}: ${one.title}`);
  const advice = schema.type === 'array' ? 'Separate choices with commas' : undefined;
  return [schema.title, ...choices, advice].filter(Boolean).join('\n');
}

function isFormValue(value: unknown): value is Content[string] {
  return Array.isArray(value) || ['string', 'number', 'boolean'].includes(typeof value);
}

function refusal(answer: 'no' | 'cancel' | undefined): ElicitResult {
  return { action: answer === 'no' ? 'decline' : 'cancel' };
}
