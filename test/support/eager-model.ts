// A model that always asks for more code, behind Anthropic's protocol, with a real one's usage and prompt cache.
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { sha256 } from '../../src/core/text.ts';
import { listen } from './http-server.ts';
import { guideTo, proposal } from './scripted-model.ts';

/** When the model asks: whenever the schema lets it; until it is told to stop; or in every reply, beside its findings. */
export const MANNERS = ['while-allowed', 'until-told', 'with-findings'] as const;

export interface EagerOptions {
  readonly manner: (typeof MANNERS)[number];
  /** The files that it asks to read. */
  readonly reads: readonly string[];
  readonly delayMs?: number;
  /** Gives the seconds to name in a 429, or null to answer. */
  readonly rateLimit?: () => number | null;
}

export interface EagerCall {
  readonly task: 'find' | 'verify' | 'guide';
  /** Whether the prompt holds results of look-ups. */
  readonly isLaterRound: boolean;
  /** The changed files that a finder was shown. */
  readonly paths: readonly string[];
  /** The titles of the findings that the reply gave, or gave a verdict on. */
  readonly titles: readonly string[];
  readonly cacheRead: number;
}

interface Block {
  readonly text: string;
  readonly cache_control?: object;
}

const CHARACTERS_A_TOKEN = 4;
/** Every reply is billed this much on top of its text. */
const THINKING_TOKENS = 1500;
const READS_A_ROUND = 8;
const TOLD_TO_STOP = 'No more look-ups can be served';
const BODY = 'When the input is empty this line gives a wrong result, which its callers then store. '.repeat(4);

const tokensOf = (words: string): number => Math.ceil(words.length / CHARACTERS_A_TOKEN);
const numberFrom = (seed: string): number => Number.parseInt(sha256(seed).slice(0, 8), 16);

export async function startEagerModel({ manner, reads, delayMs = 0, rateLimit }: EagerOptions) {
  const state = { calls: [] as EagerCall[], refusals: 0 };
  const cache = new Set<string>();

  async function respond(body): Promise<Response> {
    const wait = rateLimit?.() ?? null;
    if (wait !== null) {
      state.refusals++;
      const error = { type: 'rate_limit_error', message: 'This request would exceed your rate limit' };
      return Response.json({ type: 'error', error }, { status: 429, headers: { 'retry-after': String(wait) } });
    }
    const { schema } = body.output_config.format;
    const blocks: Block[] = [...body.system, ...body.messages.flatMap(({ content }) => content)];
    const prompt = blocks.map((block) => block.text).join('\n\n');
    const { usage, written } = readCache(cache, JSON.stringify(schema), blocks);
    const task = 'findings' in schema.properties ? 'find' : 'groups' in schema.properties ? 'guide' : 'verify';
    const asks = 'lookups' in schema.properties && (manner !== 'until-told' || !prompt.includes(TOLD_TO_STOP));
    const answers = !asks || manner === 'with-findings';
    const { fields, titles, paths } = { find: findings, verify: verdicts, guide }[task](prompt, answers);
    const reply = JSON.stringify({ ...fields, lookups: asks ? largeReads(reads, prompt) : [] });
    const isLaterRound = prompt.includes('## Results of your look-ups');
    state.calls.push({ task, isLaterRound, paths, titles, cacheRead: usage.cache_read_input_tokens });

    await sleep(delayMs);
    for (const key of written) cache.add(key);
    const output = THINKING_TOKENS + tokensOf(reply);
    return Response.json({
      type: 'message',
      content: [{ type: 'text', text: reply }],
      stop_reason: output > body.max_tokens ? 'max_tokens' : 'end_turn',
      usage: { ...usage, output_tokens: Math.min(output, body.max_tokens) },
    });
  }

  const { url, close } = await listen(async (request, response) => {
    const reply = await respond(JSON.parse(await text(request)));
    response.writeHead(reply.status, Object.fromEntries(reply.headers)).end(await reply.text());
  });
  return Object.assign(state, { env: { ANTHROPIC_API_KEY: 'dummy-key', ANTHROPIC_BASE_URL: url }, close });
}

/** Reads the longest prefix that ends with a block, up to the last marker, and writes each marked one. The schema comes first. */
function readCache(cache: ReadonlySet<string>, schema: string, blocks: readonly Block[]) {
  let [key, tokens] = [schema, tokensOf(schema)];
  const prefixes = blocks.map((block) => {
    key = sha256(key, block.text);
    tokens += tokensOf(block.text);
    return { key, tokens, isMarked: block.cache_control !== undefined };
  });
  const cacheable = prefixes.slice(0, prefixes.findLastIndex(({ isMarked }) => isMarked) + 1);
  const read = cacheable.findLast((prefix) => cache.has(prefix.key))?.tokens ?? 0;
  const marked = cacheable.at(-1)?.tokens ?? 0;
  return {
    usage: { input_tokens: tokens - marked, cache_read_input_tokens: read, cache_creation_input_tokens: marked - read },
    written: cacheable.filter(({ isMarked }) => isMarked).map((prefix) => prefix.key),
  };
}

function largeReads(paths: readonly string[], prompt: string) {
  const first = numberFrom(prompt);
  const read = (_: unknown, index: number) => ({ kind: 'read', path: paths[(first + index) % paths.length] });
  return Array.from({ length: READS_A_ROUND }, read);
}

/** Gives 3 to 15 findings, spread over the added lines, except those that the prompt says it has given. */
function findings(prompt: string, answers: boolean) {
  const files = [...prompt.matchAll(/<(data-\w+) is="changed file">\n(\S+) .*\n([\s\S]*?)<\/\1>/g)];
  const added = files.flatMap(([, , path, code]) =>
    [...code.matchAll(/^ *(\d+) ?\+ ?(.{20,200})$/gm)].map(([, line, quote]) => ({ path, line: Number(line), quote })),
  );
  const count = Math.min(added.length, 3 + (numberFrom(files[0]?.[2] ?? '') % 13));
  const all = Array.from({ length: answers ? count : 0 }, (_, index) => {
    const { path, line, quote } = added[Math.floor((index * added.length) / count)];
    const title = `Wrong result ${sha256(path, String(line)).slice(0, 8)}`;
    return proposal({ path, startLine: line, endLine: line, quote, title, body: BODY, trigger: BODY.slice(0, 85) });
  });
  const fresh = all.filter(({ title }) => !prompt.includes(title));
  return {
    fields: { summary: answers ? 'A large change.' : '', findings: fresh },
    titles: fresh.map(({ title }) => title),
    paths: [...new Set(files.map(([, , path]) => path))],
  };
}

const guide = (prompt: string) => ({ fields: guideTo(prompt), titles: [], paths: [] });

/** Confirms every candidate, and holds the merge for one in five. */
function verdicts(prompt: string, answers: boolean) {
  const candidates = answers ? [...prompt.matchAll(/ is="candidate (\d+)">\n.*\nTitle: (.*)/g)] : [];
  const verdict = ([, id, title]: RegExpExecArray) => ({
    id: Number(id),
    reasoning: BODY,
    confidence: 92,
    worthFixing: true,
    mustFix: numberFrom(title) % 5 === 0,
  });
  return { fields: { verdicts: candidates.map(verdict) }, titles: candidates.map(([, , title]) => title), paths: [] };
}
