import { setImmediate } from 'node:timers/promises';
import * as z from 'zod';
import { formatPath } from '../context/numbered-lines.ts';
import { type ChangedFile, changedLines } from '../core/change.ts';
import { errorMessage } from '../core/errors.ts';
import { type Guide, isModelsGroup } from '../core/guide.ts';
import { loadPrompt } from '../core/package-files.ts';
import { asData } from '../core/text.ts';
import { answerFormat } from '../engines/answer-format.ts';
import { PHASE_SHARES } from '../engines/budget.ts';
import { ModelError } from '../engines/engine.ts';
import type { Question } from '../engines/gateway.ts';
import { languageName } from '../i18n/messages.ts';
import { maskedLine } from '../secrets/masker.ts';
import { changeOverview } from './context-sources.ts';
import { arrangeGuide, generatedPaths } from './guide-groups.ts';
import { linesWithin, promptTokens, untrustedDataNote, userPart } from './prompts.ts';
import type { ReviewHistory } from './raised.ts';
import { type FileSelection, readableFiles } from './select-files.ts';
import type { ReviewSession } from './session.ts';
import { roomForWholeChange, wholeChange } from './whole-change.ts';

const SHAPE = z.object({
  overview: z.string(),
  groups: z.array(
    z.object({ title: z.string(), summary: z.string(), paths: z.array(z.string()), mechanical: z.boolean() }),
  ),
  decisions: z.array(z.object({ text: z.string(), path: z.string() })),
});

const words = z.string().trim().min(1);
const READER = z.object({
  overview: words,
  groups: z
    .array(
      z.object({
        title: words,
        summary: z.string().catch(''),
        paths: z.array(z.string()),
        mechanical: z.boolean().catch(false),
      }),
    )
    .min(1),
  decisions: z.array(z.object({ text: z.string(), path: z.string().catch('') })).catch([]),
});

export type GuideQuestion = Question<z.output<typeof READER>>;

/** A guide, with the description of the change that was written with it; empty if none was. */
export interface GuideResult {
  readonly guide?: Guide;
  readonly overview: string;
}

/** A change with fewer files that people wrote needs no order of reading. */
const MIN_FILES = 5;
/** The sizes to try for the code in the prompt. The guide is an extra, so it takes only a small share of the budget. */
const CODE_TOKENS = [20_000, 8000, 3000];
const MAX_BUDGET_SHARE = 0.1;
const SHARE_OF_WINDOW = { code: 0.5, list: 0.15 };
const MAX_LIST_TOKENS = 6000;
/** Once the findings are in, the guide gets this much longer: a share of what they took, and a least time. */
const GRACE = { share: 0.5, minMs: 20_000 };

const MAX_DECISIONS = 3;
const MAX_GROUPS = 10;
const MAX_LENGTH = { overview: 700, title: 60, line: 280 };

function needsGuide({ change, settings }: ReviewSession, files: FileSelection): boolean {
  const generated = generatedPaths(files);
  return settings.guide && change.files.filter(({ path }) => !generated.has(path)).length >= MIN_FILES;
}

/**
 * The question for a new or updated guide. Null if none is needed, nothing is new, or it would take budget from the
 * findings, which need `plannedShare` of it.
 */
export async function guideQuestion(
  session: ReviewSession,
  history: ReviewHistory,
  files: FileSelection,
  plannedShare: number,
): Promise<GuideQuestion | null> {
  const { gateway, settings, change } = session;
  const [model] = session.finders;
  const isDue = files.toRead.length > 0 || (history.isAsked && (history.guide?.outdated || !history.guide));
  if (!model || !isDue || !needsGuide(session, files)) return null;
  const maxTokens = await roomForWholeChange(model);
  if (maxTokens === null) return null;

  const earlier = history.increment && !history.guide?.outdated ? history.guide : undefined;
  const slots = { untrustedData: untrustedDataNote(), language: languageName(settings.language) };
  const listed = linesWithin(fileList(session, files), Math.min(MAX_LIST_TOKENS, maxTokens * SHARE_OF_WINDOW.list));
  const about = [
    await changeOverview(session, maxTokens, ['all changed files']),
    asData('the files to put in groups, with lines added and removed', listed),
    earlier ? loadPrompt('guide-update', { guide: asData('guide', describeGuide(history.summary, earlier)) }) : '',
    earlier ? '## What has changed since' : '## The code',
  ];
  const shown = earlier ? files.toRead : readableFiles(change, files);
  const spent = gateway.forecast([], 0).budgetShare;
  for (const size of CODE_TOKENS) {
    const { sections } = await wholeChange(session, shown, Math.min(size, maxTokens * SHARE_OF_WINDOW.code), false);
    const parts = [{ role: 'system', text: loadPrompt('guide', slots) } as const, userPart([...about, ...sections])];
    const { budgetShare } = gateway.forecast([{ model, inputTokens: promptTokens(parts) }], 1);
    if (budgetShare - spent > Math.min(MAX_BUDGET_SHARE, PHASE_SHARES.guide.budget - plannedShare)) continue;
    return { task: 'guide', phase: 'guide', isOptional: true, model, parts, format: answerFormat(SHAPE, READER) };
  }
  session.progress({ kind: 'note', text: 'The budget leaves no room for a guide for the reviewer.' });
  return null;
}

/**
 * Writes the guide while `review` runs, and gives up on it rather than keep the findings waiting. Without an answer,
 * an earlier guide is kept, with today's files.
 */
export async function guideBeside(
  review: Promise<unknown>,
  session: ReviewSession,
  history: ReviewHistory,
  files: FileSelection,
  plannedShare: number,
): Promise<GuideResult> {
  if (!needsGuide(session, files)) return { overview: '' };
  const startedAt = performance.now();
  let timer: NodeJS.Timeout | undefined;
  let isDone = false;
  const giveUp = (): void => session.gateway.endPhase('guide');
  review.then(() => {
    if (!isDone) timer = setTimeout(giveUp, Math.max(GRACE.minMs, (performance.now() - startedAt) * GRACE.share));
  }, giveUp);

  const written = await writeGuide(session, history, files, plannedShare).finally(() => {
    isDone = true;
    clearTimeout(timer);
  });
  if (written || !history.guide) return written ?? { overview: '' };
  const outdated = history.guide.outdated || files.toRead.length > 0;
  return { overview: '', guide: { ...arrangeGuide(session, files, history.guide), ...(outdated && { outdated }) } };
}

async function writeGuide(
  session: ReviewSession,
  history: ReviewHistory,
  files: FileSelection,
  plannedShare: number,
): Promise<GuideResult | null> {
  const { gateway, masker, signal, progress } = session;
  // The finders' calls are queued first.
  await setImmediate();
  const question = await guideQuestion(session, history, files, plannedShare);
  if (!question) return null;
  try {
    const { overview, groups, decisions } = (await gateway.ask(question)).value;
    const guide = arrangeGuide(session, files, {
      groups: groups.slice(0, MAX_GROUPS).map(({ title, summary, paths, mechanical }) => ({
        kind: mechanical ? 'mechanical' : 'main',
        title: maskedLine(masker, title, MAX_LENGTH.title),
        summary: maskedLine(masker, summary, MAX_LENGTH.line),
        paths,
      })),
      decisions: decisions.map(({ text, path }) => ({ text: maskedLine(masker, text, MAX_LENGTH.line), path })),
    });
    if (!guide.groups.some(isModelsGroup))
      throw new ModelError('invalid-answer', 'Its groups hold no file of the change.');
    return {
      overview: maskedLine(masker, overview, MAX_LENGTH.overview),
      guide: { ...guide, decisions: guide.decisions.slice(0, MAX_DECISIONS) },
    };
  } catch (error) {
    signal.throwIfAborted();
    const wasGivenUp = error instanceof Error && error.name === 'AbortError';
    if (!(error instanceof ModelError || wasGivenUp)) throw error;
    const cause = wasGivenUp ? 'It took much longer than the review.' : errorMessage(error);
    progress({ kind: 'note', text: `The guide for the reviewer could not be written. ${cause}` });
    return null;
  }
}

/** The files that the model is to group. Our code places those that are generated, and those that it may not name. */
function fileList({ change, context }: ReviewSession, files: FileSelection): string[] {
  const generated = generatedPaths(files);
  const facts = (file: ChangedFile): string => {
    const status = file.status === 'renamed' ? `was ${formatPath(file.oldPath)}` : file.status;
    const size = `+${changedLines(file, 'new').length} -${changedLines(file, 'old').length}`;
    return `${status}, ${file.kind === 'text' ? size : file.kind}`;
  };
  return change.files
    .filter((file) => context.maySend(file) && !generated.has(file.path))
    .map((file) => `${formatPath(file.path)} (${facts(file)})`);
}

const MAX_RECALLED_PATHS = 25;

function describeGuide(overview: string, { groups, decisions }: Guide): string {
  const own = groups.filter(isModelsGroup).map(({ kind, title, summary, paths }) => ({
    title,
    summary,
    paths: paths.slice(0, MAX_RECALLED_PATHS),
    mechanical: kind === 'mechanical',
  }));
  return JSON.stringify({ overview, groups: own, decisions });
}
