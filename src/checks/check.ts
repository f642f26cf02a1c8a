import { neverSendMatcher } from '../config/globs.ts';
import type { Settings } from '../config/settings.ts';
import { shownLines } from '../context/source-file.ts';
import { LEFT_OUT_LINE, MAX_QUOTED_LINE } from '../core/blobs.ts';
import type { ChangedFile } from '../core/change.ts';
import { groupBy } from '../core/collections.ts';
import { type Category, type CitedRule, type Finding, findingId, type Location } from '../core/finding.ts';
import type { Severity } from '../core/severity.ts';
import { shorten } from '../core/text.ts';
import type { Masker } from '../secrets/masker.ts';
import { type LinePosition, rawTextParts } from './file-text.ts';

export interface HitText {
  readonly title: string;
  readonly body: string;
}

/** One breach at one place. Hits with the same source, title and group become one finding. */
export interface Hit extends HitText, LinePosition {
  readonly file: ChangedFile;
  readonly source: string;
  readonly severity: Severity;
  readonly category: Category;
  /** How far hits are grouped. `change` where one cause, such as an editor's setting, is likely behind all files'. */
  readonly group: 'file' | 'change';
  /** For one of the settings' `rules`. Its text is masked. */
  readonly rule?: CitedRule;
}

export type CheckHit = Omit<Hit, 'file' | 'source'>;

export interface CheckContext {
  readonly settings: Settings;
  readonly masker: Masker;
  /** The whole change. */
  readonly files: readonly ChangedFile[];
  /** Whether the review's own parse of a file found no error, which saves a second parse. False means not known. */
  readonly parsesCleanly?: (file: ChangedFile) => Promise<boolean>;
}

export type Check = (file: ChangedFile, context: CheckContext) => CheckHit[] | Promise<CheckHit[]>;

export const MAX_PLACES = 20;

/** Groups hits by their cause and quotes the first of each, masked. Nothing of a `neverSend` file is quoted. */
export async function toFindings(
  all: readonly Hit[],
  settings: Settings,
  masker: Masker,
  isRaised?: (hit: Hit) => boolean,
): Promise<Finding[]> {
  const hits = all.filter((hit) => !isRaised?.(hit));
  const isNeverSent = neverSendMatcher(
    settings.neverSend,
    hits.map(({ file }) => file),
  );
  const findings: Finding[] = [];
  for (const [hit, ...others] of groupByCause(hits)) {
    const { file, severity, category } = hit;
    const quote = isNeverSent(file.path) ? '' : await maskedLine(file, hit, settings, masker);
    const title = masker.mask(hit.title);
    findings.push({
      id: findingId({ path: file.path, quote, title }),
      ...locationOf(hit),
      severity,
      category,
      title,
      body: masker.mask(hit.body),
      confidence: 100,
      suggestion: null,
      sources: [hit.source],
      quote,
      rule: hit.rule ?? null,
      alsoAt: others.map(locationOf),
    });
  }
  return findings;
}

function groupByCause(hits: readonly Hit[]): Array<[Hit, ...Hit[]]> {
  const groups = new Map<string, [Hit, ...Hit[]]>();
  const places = groupBy(hits, ({ source, title, file, line }) => [source, title, file.path, line].join('\0'));
  for (const [hit] of places) {
    // A repository's rule may have the id and the words of the company's, and still match other lines.
    const cause = [hit.source, hit.title, hit.group === 'file' ? hit.file.path : '', hit.rule?.origin?.owner].join(
      '\0',
    );
    const group = groups.get(cause);
    if (!group) groups.set(cause, [hit]);
    else if (group.length < MAX_PLACES) group.push(hit);
  }
  return [...groups.values()];
}

function locationOf({ file, side, line }: Hit): Location {
  return { path: file.path, side, startLine: line, endLine: line };
}

async function maskedLine(file: ChangedFile, { side, line }: Hit, settings: Settings, masker: Masker): Promise<string> {
  const part = rawTextParts(file, side, settings).findLast(({ firstLine }) => firstLine <= line);
  if (!part) return '';
  // A quote may reach a model later, so it is what a model would be shown.
  const quote = (await shownLines(file.path, part.text, masker)).lines[line - part.firstLine] ?? '';
  return quote === LEFT_OUT_LINE ? '' : shorten(quote, MAX_QUOTED_LINE);
}
