import { parseDocument } from 'yaml';
import * as z from 'zod';
import { ALL_FILES } from './rules-files.ts';

export interface ListedGuideline {
  readonly globs: readonly string[];
  readonly text: string;
}

/** GitLab's own examples leave `- !spec/**` and `- *.go` unquoted, which YAML reads as a tag and an alias. */
const UNQUOTED_GLOB = /^( *(?:- +|(?:- +)?path: +))((?:!|\*\.|\*+\/|\*+(?=\s|$))[^\s']*)(?= *$| +#)/gm;

const globs = z.union([z.array(z.string()), z.string().transform((glob) => [glob])]).nullish();
const entry = z.object({ fileFilters: globs, path: globs, instructions: z.string().nullish() });
const entries = z.array(entry).nullish();
/** GitLab Duo has `instructions` with `fileFilters`; CodeRabbit has `reviews.path_instructions` with `path`. */
const file = z
  .object({ instructions: entries, reviews: z.object({ path_instructions: entries }).nullish() })
  .nullable();

/** The guidelines in another reviewer's YAML file; null if it is not such a file. */
export function listedGuidelines(yaml: string): ListedGuideline[] | null {
  const parsed = file.safeParse(dataOf(yaml.replaceAll('\u00a0', ' ').replace(UNQUOTED_GLOB, "$1'$2'")));
  if (!parsed.success) return null;
  const all = [...(parsed.data?.instructions ?? []), ...(parsed.data?.reviews?.path_instructions ?? [])];
  return all.map(({ fileFilters, path, instructions }) => {
    const named = fileFilters ?? path ?? [];
    return { globs: named.length > 0 ? named : ALL_FILES, text: instructions ?? '' };
  });
}

/** Undefined for text that is not YAML, or whose aliases lead nowhere. */
function dataOf(yaml: string): unknown {
  const document = parseDocument(yaml, { merge: true });
  try {
    return document.errors.length > 0 ? undefined : document.toJS();
  } catch {
    return undefined;
  }
}
