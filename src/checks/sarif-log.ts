import { createReadStream } from 'node:fs';
import { resolve } from 'node:path';
import * as z from 'zod';
import { errorMessage, UsageError } from '../core/errors.ts';
import { readAtMost } from '../core/file-io.ts';
import { decodeText } from '../core/text.ts';

const MAX_MEGABYTES = 64;
const MAX_LENGTH_TO_LOCATE = 2_000_000;

/**
 * An array schema that stops at the first wrong item. `z.array` describes every one, which for a large report exhausts
 * memory.
 */
function list<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return z.custom<unknown[]>(Array.isArray).transform((values, context) => {
    const items: Item[] = [];
    for (const value of values) {
      const parsed = item.safeParse(value);
      if (!parsed.success) {
        context.addIssue({ code: 'custom', path: [items.length, ...(parsed.error.issues[0]?.path ?? [])] });
        return z.NEVER;
      }
      items.push(parsed.data);
    }
    return items;
  });
}

/** An array of objects whose fields are all optional. A null becomes an empty one, since items are cited by index. */
function nullsAsEmpty<Item>(item: z.ZodType<Item>): z.ZodType<Item[]> {
  return list(z.preprocess((value) => value ?? {}, item));
}

const text = z.string().nullish();
const number = z.coerce.number().nullish();
/** A rule's id, which some linters give as a number. */
const id = z.union([z.string(), z.number().transform(String)]).nullish();
const keyword = z.string().trim().toLowerCase().nullish();
const level = keyword.pipe(z.enum(['error', 'warning', 'note', 'none', 'info', '']).nullish());
const message = z.object({ text, markdown: text, id: text, arguments: z.array(z.coerce.string()).nullish() });
const artifactLocation = z.object({ uri: text, uriBaseId: text, index: number });

const rule = z.object({
  id,
  shortDescription: message.nullish(),
  helpUri: text,
  messageStrings: z.record(z.string(), message.nullable()).nullish(),
  defaultConfiguration: z.object({ level }).nullish(),
  properties: z
    .object({ tags: z.array(z.string()).nullish().catch(null), 'security-severity': number.catch(null) })
    .nullish(),
});

const region = z.object({
  startLine: number,
  endLine: number,
  charOffset: number,
  byteOffset: number,
  snippet: z.object({ text }).nullish().catch(null),
});

const physicalLocation = z.object({ artifactLocation: artifactLocation.nullish(), region: region.nullish() });

const result = z.object({
  ruleId: id,
  ruleIndex: number,
  rule: z.object({ id, index: number }).nullish(),
  kind: keyword,
  level,
  baselineState: keyword,
  message,
  suppressions: z.array(z.object({ status: keyword }).nullable()).nullish(),
  analysisTarget: artifactLocation.nullish(),
  locations: nullsAsEmpty(z.object({ physicalLocation: physicalLocation.nullish() })).nullish(),
});

const rules = nullsAsEmpty(rule).nullish();
const invocation = z.object({
  executionSuccessful: z.boolean().nullish(),
  workingDirectory: artifactLocation.nullish(),
});

const run = z.object({
  tool: z.object({
    driver: z.object({ name: z.string(), rules }),
    extensions: nullsAsEmpty(z.object({ rules })).nullish(),
  }),
  invocations: nullsAsEmpty(invocation).nullish(),
  originalUriBaseIds: z.record(z.string(), artifactLocation.nullable()).nullish(),
  artifacts: nullsAsEmpty(z.object({ location: artifactLocation.nullish() })).nullish(),
  results: list(result).nullish(),
});

export type SarifRun = z.output<typeof run>;
export type SarifResult = z.output<typeof result>;
export type SarifRule = z.output<typeof rule>;
export type SarifRegion = z.output<typeof region>;
export type SarifArtifactLocation = z.output<typeof artifactLocation>;

export async function readSarifRuns(file: string, cwd: string): Promise<SarifRun[]> {
  const parsed = z.object({ runs: list(run) }).safeParse(await readJson(file, cwd));
  if (parsed.success) return parsed.data.runs;
  const where = z.core.toDotPath(parsed.error.issues[0]?.path ?? []) || 'runs';
  throw new UsageError(
    `${file} is not a SARIF 2.1.0 report: "${where}" is missing or wrong. Choose SARIF as the linter's output format.`,
  );
}

async function readJson(file: string, cwd: string): Promise<unknown> {
  const path = resolve(cwd, file);
  const unreadable = (error: NodeJS.ErrnoException): never => {
    throw new UsageError(
      `Cannot read the SARIF report ${file} (${error.code}). Run the linter first, or correct --import-sarif.`,
    );
  };
  const bytes = await readAtMost(createReadStream(path), MAX_MEGABYTES * 1024 * 1024).catch(unreadable);
  if (!bytes) {
    throw new UsageError(
      `The SARIF report ${file} is over ${MAX_MEGABYTES} MB. Run the linter on the changed files only.`,
    );
  }
  const json = decodeText(bytes);
  try {
    return JSON.parse(json);
  } catch (error) {
    const cause = await whyNotJson(json, errorMessage(error));
    throw new UsageError(`The SARIF report ${file} ${cause}. Have the linter write it with its own output option.`);
  }
}

/** Why a text is not JSON. The parser's own message may quote code and secrets, and often names no place. */
async function whyNotJson(json: string, complaint: string): Promise<string> {
  if (json.trim() === '') return 'is empty';
  if (json.slice(0, 4).includes('\0')) return 'is UTF-16, as a redirection in Windows PowerShell saves it';
  const position = /at position (\d+)/.exec(complaint)?.[1];
  if (position) return `is not valid JSON at line ${json.slice(0, Number(position)).split('\n').length}`;
  const { parse } = await import('@humanwhocodes/momoa');
  try {
    if (json.length <= MAX_LENGTH_TO_LOCATE) parse(json);
  } catch (error) {
    if (error instanceof Error && 'line' in error) return `is not valid JSON at line ${error.line}`;
  }
  return 'is not valid JSON';
}
