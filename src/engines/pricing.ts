import type { Price, Settings } from '../config/settings.ts';
import { UsageError } from '../core/errors.ts';
import type { TokenCounts } from './engine.ts';
import type { ModelSpec } from './model-spec.ts';

/** A pricing gives the US dollars that one call costs. */
export type Pricing = (tokens: TokenCounts) => number;

interface TableEntry {
  readonly pricing: Pricing | null;
  readonly contextWindow: number | null;
}

const UNKNOWN: TableEntry = { pricing: null, contextWindow: null };

/** Families whose weights are published, and which may therefore run on the operator's own machine. */
const OPEN_WEIGHTS = /llama|qwen|deepseek|[md]\w*stral|gemma|glm|kimi|minimax|gpt-oss|granite|nemotron|smollm|\bphi/i;
/** Families that only their makers run, and charge for through any gateway. */
const CLOSED_WEIGHTS = /(?:^|[/.])(?:claude-|gpt-\d|o\d\b|gemini-|grok-)/i;
/** Hosts that sell models of either kind. Any other may be the operator's own server. */
const SELLERS = [
  ...['openrouter.ai', 'openai.com', 'anthropic.com', 'googleapis.com', 'x.ai', 'mistral.ai', 'deepseek.com'],
  ...['groq.com', 'together.xyz', 'together.ai', 'fireworks.ai', 'cerebras.ai', 'deepinfra.com', 'novita.ai'],
  ...['moonshot.ai', 'z.ai', 'minimax.io', 'cohere.ai', 'perplexity.ai', 'router.huggingface.co'],
  ...['openai.azure.com', 'services.ai.azure.com', 'ai-gateway.vercel.sh'],
];

/**
 * Assumed prices, in dollars for a million tokens; the first match counts. Each is at least the dearest list price among
 * the family's recent models, so that a ceiling is reached early rather than late.
 */
const FAMILIES = [
  { family: /\b(?:gpt|o\d).*-pro\b/i, input: 30, output: 180 },
  { family: OPEN_WEIGHTS, input: 3, output: 15 },
  { family: /\b(?:haiku|luna|mini|nano|flash)\b/i, input: 2, output: 10 },
  { family: /\b(?:sonnet|terra)\b/i, input: 3, output: 15 },
  { family: /\b(?:opus|sol|gemini)\b|^claude-code$/i, input: 5, output: 30 },
];
const ANY_FAMILY = { input: 10, output: 50 };
/** Cache prices are multiples of the input price. */
const CACHE_READ = 0.1;
const CACHE_WRITE = 1.25;

/**
 * A model's price is the operator's, else the offline table's, else an assumed one that only spending limits count.
 * Throws a `UsageError` when `--max-cost` is set and there is none of these.
 */
export async function lookUpModel(
  spec: ModelSpec,
  settings: Settings,
): Promise<TableEntry & { readonly assumedPricing: Pricing | null }> {
  const listed = await tableEntry(spec, settings.baseUrl);
  const price = settings.prices[spec.name];
  const pricing = price ? flatPricing(price) : listed.pricing;
  const assumed = pricing ? null : assumedPricing(spec.name, settings);
  if (!pricing && !assumed && !isFree(spec.name) && settings.maxCost !== null) {
    throw new UsageError(
      `--max-cost needs the price of ${spec.name}, which is unknown. Add it under "prices" in the --config file, or use --token-budget.`,
    );
  }
  return { pricing, assumedPricing: assumed, contextWindow: listed.contextWindow };
}

export function flatPricing({ input, output, cachedInput = input }: Price): Pricing {
  return (tokens) => {
    const cached = tokens.cacheRead ?? 0;
    return ((tokens.input - cached) * input + cached * cachedInput + tokens.output * output) / 1e6;
  };
}

async function tableEntry(spec: ModelSpec, baseUrl: string | null): Promise<TableEntry> {
  if (spec.kind === 'local') return { pricing: () => 0, contextWindow: null };
  const providerId = spec.provider.priceList;
  const providerApiUrl = spec.kind === 'compatible' && baseUrl?.startsWith('https:') ? baseUrl : undefined;
  if (spec.id === '' || !(providerId ?? providerApiUrl)) return UNKNOWN;

  const { calcPrice } = await import('@pydantic/genai-prices');
  const where = { providerId, providerApiUrl };
  const listed = calcPrice({ input_tokens: 1, output_tokens: 1 }, spec.id, where);
  if (!listed) return UNKNOWN;
  const pricing: Pricing = ({ input, output, cacheRead = 0, cacheWrite = 0 }) => {
    const usage = {
      input_tokens: Math.max(input, cacheRead + cacheWrite),
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
    };
    return calcPrice(usage, spec.id, where)?.total_price ?? 0;
  };
  return { pricing: listed.total_price > 0 ? pricing : null, contextWindow: listed.model.context_window ?? null };
}

/**
 * The assumed price is what spending limits count for a model (named as in reports) whose price is unknown. It is never
 * reported as a cost. It is null for a model that may well cost nothing, which only the limits in tokens hold.
 */
export function assumedPricing(name: string, { baseUrl }: Pick<Settings, 'baseUrl'>): Pricing | null {
  if (isFree(name) || !isSold(name, baseUrl)) return null;
  const price = FAMILIES.find(({ family }) => family.test(name)) ?? ANY_FAMILY;
  return ({ input, cacheRead = 0, cacheWrite = 0, output }) => {
    const weighed = Math.max(0, input - cacheRead - cacheWrite) + cacheRead * CACHE_READ + cacheWrite * CACHE_WRITE;
    return (weighed * price.input + output * price.output) / 1e6;
  };
}

/** Whether a model, given by its name in reports, is known to cost nothing. */
function isFree(name: string): boolean {
  return /^local\b|^compatible:.*:free$/.test(name) || (name.startsWith('ollama:') && !/[:-]cloud$/.test(name));
}

function isSold(name: string, baseUrl: string | null): boolean {
  const [kind = '', id = ''] = name.split(/:(.*)/);
  if (kind === 'command' || kind === 'ollama') return false;
  if (kind === 'compatible') return isSeller(baseUrl ?? '') || (CLOSED_WEIGHTS.test(id) && !OPEN_WEIGHTS.test(id));
  // Anthropic and OpenAI serve no open model, so their client has been pointed at another server.
  return ['azure', 'bedrock', 'google', 'vertex'].includes(kind) || !OPEN_WEIGHTS.test(id);
}

function isSeller(url: string): boolean {
  return URL.canParse(url) && SELLERS.some((domain) => `.${new URL(url).hostname}`.endsWith(`.${domain}`));
}
