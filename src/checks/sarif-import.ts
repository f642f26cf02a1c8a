import { basename, posix } from 'node:path';
import { neverSendMatcher, pathMatcher } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import type { ChangedFile } from '../core/change.ts';
import { remember } from '../core/collections.ts';
import type { Finding } from '../core/finding.ts';
import type { Notice } from '../core/report.ts';
import type { RunScope } from '../core/run-scope.ts';
import { compareSeverity, type Severity } from '../core/severity.ts';
import type { OpenChange } from '../core/snapshot.ts';
import { decodeText, sha256, shorten } from '../core/text.ts';
import { messagesFor } from '../i18n/messages.ts';
import type { Masker } from '../secrets/masker.ts';
import { type Hit, toFindings } from './check.ts';
import { addedLines, type LinePosition, nearestChange, wholeText } from './file-text.ts';
import type { SarifRegion, SarifResult, SarifRule, SarifRun } from './sarif-log.ts';
import { artifactPaths, linterFolders, matchFiles, placesOf, type RepositoryFiles } from './sarif-paths.ts';

const SEVERITY_OF_LEVEL = new Map<string, Severity>([
  ['error', 'major'],
  ['note', 'info'],
  ['none', 'info'],
  ['info', 'info'],
]);
/** The lowest score that CVSS calls critical. */
const CRITICAL_SCORE = 9;
const KINDS_WITHOUT_FAULT = new Set(['pass', 'notapplicable', 'informational']);
const MAX_TITLE_LENGTH = 120;
const MAX_NAMES_SHOWN = 3;
const MAX_NAME_LENGTH = 200;

/** One SARIF file, parsed. */
export interface LinterReport {
  readonly file: string;
  readonly runs: readonly SarifRun[];
}

interface ImportContext extends Pick<RunScope, 'cwd'> {
  readonly source: Pick<OpenChange, 'change' | 'head'>;
  readonly settings: Settings;
  readonly masker: Masker;
  /** The reports, where the caller has read them already. */
  readonly linterReports?: readonly LinterReport[];
}

export interface Imported {
  readonly findings: Finding[];
  readonly notices: Notice[];
  /** Every linter that the reports speak for, with findings or none. */
  readonly sources: string[];
}

/** Reads the files that `importSarif` in the settings names. */
export async function readLinterReports({ importSarif: files }: Settings, cwd: string): Promise<LinterReport[]> {
  if (files.length === 0) return [];
  const { readSarifRuns } = await import('./sarif-log.ts');
  return Promise.all(files.map(async (file) => ({ file, runs: await readSarifRuns(file, cwd) })));
}

/** A hash of the reports' results, which their time stamps do not change. Null without reports. */
export function sarifDigest(reports: readonly LinterReport[]): string | null {
  if (reports.length === 0) return null;
  return sha256(...reports.flatMap(({ runs }) => runs).map(({ results }) => JSON.stringify(results ?? null))).slice(
    0,
    16,
  );
}
/** What other linters' reports say about the change. `files` are those of its files that are checked. */
export async function importSarif(
  files: readonly ChangedFile[],
  { source, settings, masker, cwd, linterReports }: ImportContext,
  isRaised?: (hit: Hit) => boolean,
): Promise<Imported> {
  const reports = linterReports ?? (await readLinterReports(settings, cwd));
  if (reports.length === 0) return { findings: [], notices: [], sources: [] };
  const isIgnored = pathMatcher(settings.ignore);
  const checked = new Map(
    files.filter(({ path, status }) => status !== 'deleted' && !isIgnored(path)).map((file) => [file.path, file]),
  );
  const repository: RepositoryFiles = {
    paths: (await source.head?.paths()) ?? source.change.files.map(({ path }) => path),
    read: async (paths) => (await source.head?.read(paths)) ?? new Map(),
    isChanged: (path) => checked.has(path),
    isPartial: source.head === null,
  };
  const placeIn = changeFinder(settings);
  const hits: Hit[] = [];
  const notices: Notice[] = [];
  const sources: string[] = [];
  for (const report of reports) {
    const unmatched: string[] = [];
    for (const run of report.runs) {
      sources.push(`sarif:${run.tool.driver.name}`);
      // By the standard, a clean run has an empty list, and no list means that the linter did not get that far.
      if (!run.results || run.invocations?.some(({ executionSuccessful }) => executionSuccessful === false)) {
        notices.push({ kind: 'check-stopped', detail: masker.mask(`sarif:${run.tool.driver.name}`) });
      }
      const results = (run.results ?? []).map((result) => ({ result, places: placesOf(result, run) }));
      const known = [
        ...results.flatMap(({ places }) => places),
        ...artifactPaths(run).map((path) => ({ path, region: {} })),
      ];
      const matches = await matchFiles(known, repository, linterFolders(run, report.file, cwd));
      const describe = describer(run, files, settings, masker);
      for (const { result, places } of results.filter(({ result }) => isOpen(result))) {
        if (places.length === 0) unmatched.push(result.ruleId ?? run.tool.driver.name);
        for (const { path, region } of places) {
          const [match, ...others] = matches.get(path) ?? [];
          if (match === undefined || others.length > 0) {
            if (mayConcernChange(path, matches.get(path) ?? [], repository)) unmatched.push(path);
            continue;
          }
          const file = checked.get(match);
          const place = file && placeIn(file, region);
          if (place) hits.push({ file, ...place, ...describe(result, file) });
        }
      }
    }
    if (unmatched.length > 0) notices.push(unmatchedNotice(report.file, unmatched, masker));
  }
  // Hits of one title become one finding with the first one's severity.
  hits.sort((a, b) => compareSeverity(a.severity, b.severity));
  return { findings: await toFindings(hits, settings, masker, isRaised), notices, sources };
}

/** Whether an unmatched path may be a changed file. With only a patch at hand, most are files that we cannot see. */
function mayConcernChange(path: string, candidates: readonly string[], repository: RepositoryFiles): boolean {
  if (candidates.length > 0) return candidates.some(repository.isChanged);
  return !repository.isPartial || repository.paths.some((changed) => posix.basename(changed) === posix.basename(path));
}

function unmatchedNotice(report: string, unmatched: readonly string[], masker: Masker): Notice {
  const names = [...new Set(unmatched)];
  const shown = names.slice(0, MAX_NAMES_SHOWN).map((name) => shorten(masker.mask(name), MAX_NAME_LENGTH));
  const list = [...shown, ...(names.length > shown.length ? ['…'] : [])].join(', ');
  return { kind: 'unmatched-results', detail: `${basename(report)} (${unmatched.length}): ${list}` };
}

/** The first added line of a region. A result with no line is about the whole file, so it goes on its first change. */
function changeFinder(settings: Settings): (file: ChangedFile, region: SarifRegion) => LinePosition | undefined {
  const added = new Map<ChangedFile, Array<{ line: number }>>();
  const firstChanges = new Map<ChangedFile, LinePosition>();
  return (file, region) => {
    const first =
      [region.startLine, region.endLine].find((line) => line && line > 0) ?? lineAtOffset(file, region, settings);
    if (!first) return remember(firstChanges, file, () => nearestChange(file, 1));
    const last = Math.max(first, region.endLine ?? 0);
    const changed = remember(added, file, () => addedLines(file)).find(({ line }) => line >= first);
    return changed && changed.line <= last ? { side: 'new', line: changed.line } : undefined;
  };
}

/** The line of a region that is given by offset. The standard writes -1 for an offset that is not given. */
function lineAtOffset(file: ChangedFile, { charOffset, byteOffset }: SarifRegion, settings: Settings): number | null {
  if ((charOffset ?? -1) >= 0)
    return (
      wholeText(file, 'new', settings)
        ?.slice(0, charOffset ?? 0)
        .split('\n').length ?? null
    );
  const before = (byteOffset ?? -1) >= 0 ? file.new?.bytes?.subarray(0, byteOffset ?? 0) : undefined;
  return before ? decodeText(before).split('\n').length : null;
}

function describer(
  run: SarifRun,
  files: readonly ChangedFile[],
  settings: Settings,
  masker: Masker,
): (result: SarifResult, file: ChangedFile) => Omit<Hit, 'file' | keyof LinePosition> {
  const isNeverSent = neverSendMatcher(settings.neverSend, files);
  const { driver, extensions } = run.tool;
  const rules = new Map(
    [driver, ...(extensions ?? [])].flatMap((part) => part.rules ?? []).map((rule) => [rule.id, rule]),
  );
  return (result, file) => {
    const namedId = result.ruleId || result.rule?.id;
    const rule =
      (namedId ? rules.get(namedId) : undefined) ?? driver.rules?.[result.ruleIndex ?? result.rule?.index ?? -1];
    const id = namedId || rule?.id || driver.name;
    // A linter's message often quotes the code. It is masked before it is cut, since half a secret is not recognised.
    const message = masker.mask(isNeverSent(file.path) ? '' : messageOf(result, rule)) || id;
    const title = titleOf(message);
    const credit = messagesFor(settings.language).checks.reportedBy(`${driver.name} (\`${id}\`)`);
    return {
      title,
      body: [message === title ? '' : message, credit, rule?.helpUri].filter(Boolean).join('\n\n'),
      severity: severityOf(result, rule),
      category: isAboutSecurity(rule) ? 'security' : 'other',
      source: `sarif:${driver.name}`,
      group: 'file',
    };
  };
}

/** Whether a result still stands. The kinds `review` and `open` do: with them a linter leaves it to a person. */
function isOpen({ kind, baselineState, suppressions }: SarifResult): boolean {
  const isSuppressed = suppressions?.some((entry) => entry && (!entry.status || entry.status === 'accepted'));
  return !KINDS_WITHOUT_FAULT.has(kind ?? '') && baselineState !== 'absent' && !isSuppressed;
}

function messageOf({ message }: SarifResult, rule: SarifRule | undefined): string {
  const template =
    message.text ||
    message.markdown ||
    rule?.messageStrings?.[message.id ?? '']?.text ||
    rule?.shortDescription?.text ||
    '';
  return template
    .replace(/\{(\d+)\}/g, (slot, index: string) => message.arguments?.[Number(index)] ?? slot)
    .replace(/\[([^[\]]{1,200})\]\(\d+\)/g, '$1')
    .trim();
}

function titleOf(message: string): string {
  const [sentence = ''] = message.split(/\r?\n|(?<=[a-z)]\.) (?=[A-Z])/, 1);
  const characters = [...sentence];
  return characters.length > MAX_TITLE_LENGTH ? `${characters.slice(0, MAX_TITLE_LENGTH - 1).join('')}…` : sentence;
}

function severityOf(result: SarifResult, rule: SarifRule | undefined): Severity {
  if ((rule?.properties?.['security-severity'] ?? 0) >= CRITICAL_SCORE) return 'critical';
  return SEVERITY_OF_LEVEL.get(result.level || rule?.defaultConfiguration?.level || 'warning') ?? 'minor';
}

function isAboutSecurity(rule: SarifRule | undefined): boolean {
  const { tags, 'security-severity': score } = rule?.properties ?? {};
  return Boolean(score) || (tags ?? []).some((tag) => /^security$|\bcwe\b/i.test(tag));
}
