import { existsSync, readFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { closest } from 'fastest-levenshtein';
import { parse } from 'yaml';
import * as z from 'zod';
import { choice, text, wholeNumber } from '../config/value-types.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { packageFile } from '../core/package-files.ts';
import { SEVERITIES } from '../core/severity.ts';
import { decodeText } from '../core/text.ts';
import { isGitUrl } from '../git/names.ts';
import { readInput } from './files.ts';

const innerPath = z.string().regex(/^(?![/\\])(?!(.*[/\\])?\.\.([/\\]|$)).+$/, 'must be a path inside the repository');
const exactVersion = z.string().regex(/^\d+\.\d+\.\d+([-+][\w.+-]+)?$/, 'must be an exact version, such as 1.2.3');

const defectSchema = z.strictObject({
  path: innerPath,
  /** The lines in the head version, 1-based and inclusive. */
  line: wholeNumber(1),
  endLine: wholeNumber(1).optional(),
  summary: text,
  /** Without a severity, the judge says whether the defect is serious. */
  severity: choice(SEVERITIES).nullish(),
  /** Code outside the changed hunks that shows the defect; `symbol` is text found in that file. */
  needs: z.array(z.object({ path: innerPath, symbol: z.string().min(1) })).default([]),
});

const defects = z.preprocess((value) => value ?? [], z.array(defectSchema, 'must be a list'));

/** A finding that someone has labelled true (`tp`) or false (`fp`), in the form that ReviewBench has. */
const labelledFindingSchema = z.strictObject({
  path: innerPath,
  line: wholeNumber(1),
  endLine: wholeNumber(1).optional(),
  label: choice(['tp', 'fp']),
  gist: text,
  /** The labeller's own words, on any scale. No figure uses them. */
  severity: text.nullish(),
  category: text.nullish(),
});

/** A change between two published versions. Never show a reviewer its `id`, `kind` or `defects`. */
export const npmCaseSchema = z.strictObject({
  id: text,
  /** In a `reverted-fix`, `base` is the newer version. */
  kind: z.enum(['regression', 'reverted-fix', 'clean']).default('regression'),
  package: z.string().regex(/^(@\w[\w.-]*\/)?\w[\w.-]*$/, 'must be the name of an npm package'),
  base: exactVersion,
  head: exactVersion,
  fixedIn: exactVersion.nullable().default(null),
  /** Files, or folders ending in `/`, that give the answer away or are noise. */
  exclude: z.array(innerPath).default([]),
  defects,
});

const revision = text.refine((name) => !/^[-+]|[:*\s]/.test(name), 'must be a commit, a tag or a branch');

const gitCaseSchema = z.strictObject({
  id: text,
  /** A case with no defects is unlabelled unless it is `clean`. */
  kind: z.enum(['regression', 'reverted-fix', 'clean']).default('regression'),
  /** A folder, a git URL, or `owner/name` on GitHub. */
  repository: text,
  base: revision,
  head: revision,
  title: z.string('must be text').nullish(),
  description: z.string('must be text').nullish(),
  defects,
  findings: z.preprocess((value) => value ?? [], z.array(labelledFindingSchema, 'must be a list')),
  /** Where a benchmark's case comes from. Nothing reads these. */
  pr: text.nullish(),
  language: text.nullish(),
  golden: text.nullish(),
});

export type NpmCase = z.output<typeof npmCaseSchema>;
export type GitCase = z.output<typeof gitCaseSchema>;
export type Case = NpmCase | GitCase;

const caseList = z.array(z.record(z.string(), z.unknown())).min(1);
const caseFile = z.union([caseList, z.object({ cases: caseList }).transform(({ cases }) => cases)]);

/** The cases of the file, or the built-in ones; with `ids`, only those. */
export async function readCases(file: string | undefined, ids: readonly string[], cwd: string): Promise<Case[]> {
  const cases = file === undefined ? builtInCases() : await readCaseFile(file, cwd);
  const known = cases.map(({ id }) => id);
  const twice = known.find((id, index) => known.indexOf(id) !== index);
  if (twice !== undefined) throw new UsageError(`${file}: two cases have the id "${twice}". Rename one.`);
  const unknown = ids.find((id) => !known.includes(id));
  if (unknown !== undefined) {
    throw new UsageError(`No case has the id "${unknown}". The nearest is "${closest(unknown, known)}".`);
  }
  return ids.length === 0 ? cases : cases.filter(({ id }) => ids.includes(id));
}

/**
 * The cases that ship with Secondlook. They are model-labelled from each package's own later fixes;
 * no person has checked them.
 */
export function builtInCases(): NpmCase[] {
  return z.array(npmCaseSchema).parse(JSON.parse(readFileSync(packageFile('data/npm-regressions.json'), 'utf8')));
}

async function readCaseFile(file: string, cwd: string): Promise<Case[]> {
  const items = caseFile.safeParse(parseYaml(file, await readInput('--cases', file, cwd)));
  if (!items.success) throw new UsageError(`${file}: expected a list of cases. See docs/evaluation.md.`);
  return items.data.map((item, index) => {
    const parsed = parseCase(item, `${file}: case ${typeof item.id === 'string' ? `"${item.id}"` : index + 1}`);
    if ('package' in parsed || isGitUrl(parsed.repository)) return parsed;
    return { ...parsed, repository: folderOrGitHub(parsed.repository, resolve(cwd, dirname(file))) };
  });
}

/** `owner/name` is on GitHub unless a folder is called `owner`, so that a misspelt folder is not looked for there. */
function folderOrGitHub(repository: string, from: string): string {
  const owner = /^([a-z\d][a-z\d-]*)\/[\w.-]*\w$/i.exec(repository)?.[1];
  if (owner === undefined || existsSync(resolve(from, owner))) return resolve(from, repository);
  return `https://github.com/${repository.replace(/\.git$/, '')}.git`;
}

function parseYaml(file: string, bytes: Uint8Array): unknown {
  const source = decodeText(bytes);
  if (/[\0\uFFFD]/.test(source)) throw new UsageError(`${file} is not UTF-8. Save it as UTF-8.`);
  try {
    // Without numbers, a commit id such as 0123456 or 12e4567 stays as it was typed.
    return parse(source, { schema: 'failsafe', customTags: ['null'], merge: true, logLevel: 'error' });
  } catch (error) {
    throw new UsageError(`${file} is not valid JSON or YAML: ${errorMessage(error).replace(/:?\n.*/s, '')}.`);
  }
}

function parseCase(item: Record<string, unknown>, where: string): Case {
  const parsed = ('package' in item ? npmCaseSchema : gitCaseSchema).safeParse(item, { reportInput: true });
  if (!parsed.success) {
    // A misspelt key also shows as a missing one, and the spelling is the better clue.
    const { issues } = parsed.error;
    const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0];
    throw new UsageError(`${where}: ${issue && describeIssue(issue)}. See docs/evaluation.md.`);
  }
  if (parsed.data.kind === 'clean' && parsed.data.defects.length > 0) {
    throw new UsageError(`${where} is clean but lists defects. Remove its kind or its defects.`);
  }
  return parsed.data;
}

function describeIssue(issue: z.core.$ZodIssue): string {
  if (issue.code === 'unrecognized_keys') return `"${[...issue.path, issue.keys[0]].join('.')}" is not a field`;
  return `${issue.path.join('.')} ${issue.input === undefined ? 'is missing' : issue.message}`;
}
