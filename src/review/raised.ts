import { type Hit, MAX_PLACES } from '../checks/check.ts';
import { runChecks } from '../checks/run-checks.ts';
import { importSarif } from '../checks/sarif-import.ts';
import { hunkAt } from '../core/change.ts';
import type { Finding } from '../core/finding.ts';
import type { Notice } from '../core/report.ts';
import type { Masker } from '../secrets/masker.ts';
import type { FileSelection } from './select-files.ts';
import type { ReviewHistory, ReviewSession } from './session.ts';

/** Our own checks and other linters' reports. They come first, so that models can be told not to repeat them. */
export async function findWithoutModels(
  session: ReviewSession,
  files: FileSelection,
  history: ReviewHistory,
): Promise<{ readonly findings: readonly Finding[]; readonly notices: readonly Notice[] }> {
  const { settings, masker, scope, context, gateway, source } = session;
  const isRaised = (hit: Hit): boolean => isHitRaised(hit, history, masker);
  const parsesCleanly = gateway.finders.length > 0 ? context.parsesCleanly : undefined;
  const [checks, imported] = await Promise.all([
    runChecks(files.toCheck, settings, masker, scope, parsesCleanly, isRaised),
    // A linter may have more to say of a file that no push has touched.
    importSarif(source.change.files, session, isRaised),
  ]);
  return { findings: [...checks.findings, ...imported.findings], notices: [...checks.notices, ...imported.notices] };
}

/** Decided place by place, before hits are grouped: a declined dummy token must not hide a real one beside it. */
function isHitRaised(hit: Hit, { raised, increment }: ReviewHistory, masker: Masker): boolean {
  const { file, side, line, source } = hit;
  const points = raised.filter(({ state, sources }) => state !== 'fixed' && sources?.includes(source));
  if (points.length === 0) return false;
  const title = masker.mask(hit.title);
  const pushed = increment?.find(({ path }) => path === file.path);
  const edits = (pushed && hunkAt(pushed, 'new', line)?.lines) || [];
  const isNew = edits.some(({ kind, newLine }) => kind === 'added' && newLine === line);
  // Masked, a secret looks like the one that it replaces.
  const isOtherSecret = source === 'check:secrets' && isNew && edits.some(({ kind }) => kind === 'removed');
  return points.some((point) => {
    const places = [point.location, ...(point.alsoAt ?? [])];
    if (point.state === 'dismissed' && isOtherSecret) return false;
    if (point.title === title && places.length >= MAX_PLACES && !isNew) return true;
    const isListed = places.some(
      (place) => place?.path === file.path && place.side === side && place.startLine === line,
    );
    return isListed && (point.title === title || !source.startsWith('sarif:'));
  });
}
