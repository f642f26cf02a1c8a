import { posix } from 'node:path';
import type { Excerpt } from '../context/excerpts.ts';
import { partsWith } from '../context/excerpts.ts';
import type { FileView } from '../context/file-view.ts';
import type { Lookup } from '../context/look-ups.ts';
import { type ChangedFile, overlaps } from '../core/change.ts';
import { sumBy } from '../core/collections.ts';
import { asData, estimateTokens } from '../core/text.ts';
import { linesByNumber } from './anchor.ts';
import type { Candidate } from './candidates.ts';
import { MIN_RESULT_TOKENS } from './look-up-loop.ts';
import type { ReviewSession } from './session.ts';
import { MAX_SHARD_TOKENS, type Shard, shardViews } from './shards.ts';

// The code that a verifier is shown: what its candidates cannot do without, and then as much as it is likely to ask for.

/** What the finder of some candidates had before it. */
export interface FinderReading {
  readonly shard: Shard;
  /** The changed files that a model may be shown, in this shard or not. */
  readonly readable: readonly ChangedFile[];
  /** Related code and the like, wrapped as data. */
  readonly evidence: readonly string[];
  /** What the finder wants the verifier to read, then what it looked up itself. */
  readonly lookups: readonly Lookup[];
}

/** Sections of code by their subject: a changed file's path, or else the section's own text. */
export type CodeSections = ReadonlyMap<string, readonly string[]>;

/** The size of the parts into which a file is cut to find the few lines round a candidate. */
const PART_TOKENS = 700;
const LINES_AROUND = 15;
/** The most that showing a file whole may add to its excerpts, and that all such files together may add. */
const MAX_WHOLE_FILE_TOKENS = { each: 2500, all: 4000 };
const MAX_OTHER_FILE_TOKENS = 4000;
/** The most of a shard's files that no candidate is in or names. */
const MAX_UNTOUCHED_TOKENS = 4000;
const LOOKUPS = { max: 36, maxTokens: 11_000, shareOfRoom: 0.5 };

export function codeTokens(code: CodeSections): number {
  return sumBy([...code.values()].flat(), estimateTokens);
}

/** Adds the least code that shows a candidate: the parts of its file's change that hold it. */
export async function withCandidateCode(
  { context }: ReviewSession,
  code: CodeSections,
  { finding, view }: Candidate,
  maxTokens: number,
): Promise<CodeSections> {
  const excerpts = await context.excerpts(view, Math.min(PART_TOKENS, maxTokens));
  const holds = (excerpt: Excerpt): boolean =>
    (finding.side === 'new' ? excerpt.newRanges : excerpt.oldRanges).some((range) => overlaps(range, finding));
  const holding = partsWith(excerpts.filter(holds), finding.quote);
  // A finding on lines that no excerpt shows gets the nearest change, and the lines around its own.
  const above = excerpts.findLast(({ newRanges }) => (newRanges[0]?.startLine ?? 0) <= finding.startLine);
  const needed = holding.length > 0 ? holding : [above ?? excerpts[0]];
  const had = code.get(finding.path) ?? [];
  const parts = excerpts.filter((part) => needed.includes(part) || had.includes(part.text)).map(({ text }) => text);
  const result = new Map(code).set(finding.path, parts);
  if (holding.length > 0 || !context.canLookUp || finding.side === 'old') return result;
  const around = [...linesByNumber(view, 'new')]
    .filter(([line]) => line >= finding.startLine - LINES_AROUND && line <= finding.endLine + LINES_AROUND)
    .map(([line, text]) => `${line} ${text}`);
  const more = asData(`more of ${finding.path}`, around.join('\n'));
  return result.set(more, [more]);
}

/** Widens the candidates' own code, the most useful first, until `room` more tokens are used. */
export async function widened(
  session: ReviewSession,
  least: CodeSections,
  candidates: readonly Candidate[],
  reading: FinderReading,
  room: number,
): Promise<CodeSections> {
  const { context } = session;
  const code = new Map(least);
  const lookups = context.canLookUp ? reading.lookups.slice(0, LOOKUPS.max) : [];
  const forLookups = lookups.length > 0 ? Math.min(LOOKUPS.maxTokens, room * LOOKUPS.shareOfRoom) : 0;
  let left = room - forLookups;
  const offer = (subject: string, texts: readonly string[], most = left): number => {
    const added = sumBy(texts, estimateTokens) - sumBy(code.get(subject) ?? [], estimateTokens);
    if (texts.length === 0 || added > Math.min(left, most)) return 0;
    code.set(subject, texts);
    left -= added;
    return added;
  };
  const offerChange = async (view: FileView, most?: number): Promise<number> => {
    const [whole, more] = await context.excerpts(view, MAX_SHARD_TOKENS);
    return whole && !more ? offer(view.file.path, [whole.text], most) : 0;
  };

  const own = [...new Set(candidates.map(({ view }) => view))];
  for (const view of own) await offerChange(view);
  for (const section of reading.evidence) offer(section, [section]);

  const read = shardViews(reading.shard);
  for (const view of await mentionedFiles(session, candidates, reading.readable)) {
    const shown = read.find(({ file }) => file.path === view.file.path);
    if (!code.has(view.file.path)) await offerChange(shown ?? view, shown ? undefined : MAX_OTHER_FILE_TOKENS);
  }
  let forUntouched = MAX_UNTOUCHED_TOKENS;
  for (const view of read) if (!code.has(view.file.path)) forUntouched -= await offerChange(view, forUntouched);

  // Whether a serious defect is real often turns on a guard or a caller elsewhere in its file.
  const serious = candidates.filter(({ finding }) => finding.severity !== 'info').map(({ view }) => view);
  let forWholeFiles = MAX_WHOLE_FILE_TOKENS.all;
  for (const view of new Set(serious)) {
    const whole = await context.wholeFile(view, MAX_SHARD_TOKENS);
    if (whole)
      forWholeFiles -= offer(view.file.path, [whole.text], Math.min(MAX_WHOLE_FILE_TOKENS.each, forWholeFiles));
  }

  // Look-ups come last, since their results leave out the lines that are shown already.
  if (forLookups < MIN_RESULT_TOKENS) return code;
  const found = await context.lookUp(lookups, forLookups, [...code.values()].flat().join('\n'));
  return code.set(found, [found]);
}

/** The changed files that the candidates name, as another place of the defect or in their words. */
async function mentionedFiles(
  session: ReviewSession,
  candidates: readonly Candidate[],
  readable: readonly ChangedFile[],
): Promise<FileView[]> {
  const words = candidates.map(({ finding, trigger }) => `${finding.title}\n${finding.body}\n${trigger}`).join('\n');
  const places = new Set(candidates.flatMap(({ finding }) => finding.alsoAt.map(({ path }) => path)));
  const isMentioned = ({ path }: ChangedFile): boolean => places.has(path) || words.includes(posix.basename(path));
  return Promise.all(readable.filter(isMentioned).map((file) => session.context.view(file)));
}
