import { resolve } from 'node:path';
import { operatorSettings, type SettingsLayers } from '../config/resolve.ts';
import { groupBy } from '../core/collections.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { type Finding, isOpen } from '../core/finding.ts';
import type { RunScope } from '../core/run-scope.ts';
import { shorten } from '../core/text.ts';
import { findCheckout } from '../git/checkout.ts';
import { currentBranch } from '../git/local-change.ts';
import { BranchFolder } from '../memory/folder.ts';
import {
  parseDismissals,
  parsePushed,
  parseRecord,
  type StoredDismissal,
  shortIdOf,
  VERSION,
} from '../memory/record.ts';
import { asSeen } from '../pull-request/threads/relocate.ts';
import { createMasker } from '../secrets/masker.ts';

export interface DismissRequest {
  /** Short ids, or starts of ids. With none, the branch's dismissals are listed. */
  readonly ids: readonly string[];
  readonly reason?: string;
  /** Takes the dismissals back. */
  readonly undo?: boolean;
  /** The repository. Default: `cwd`. */
  readonly directory?: string;
}

export interface Dismissal {
  readonly finding: Finding;
  readonly shortId: string;
  readonly reason: string | null;
}

const MIN_ID_LENGTH = 4;
const MAX_REASON_LENGTH = 1000;

/** Dismisses findings or notes of the checked-out branch's reviews. If an id is wrong, it throws and changes nothing. */
export async function dismissFindings(
  { ids, reason, undo = false, directory = '.' }: DismissRequest,
  layers: SettingsLayers,
  scope: RunScope,
): Promise<Dismissal[]> {
  if (ids.length === 0 && (undo || reason !== undefined))
    throw new UsageError('Name a finding by the ID that its review shows.');
  if (undo && reason !== undefined) throw new UsageError('--undo takes no --reason. Give one of them.');
  const checkout = await findCheckout(directory, scope);
  if (!checkout)
    throw new UsageError(
      `${resolve(scope.cwd, directory)} is not in a git repository. Run this where you ran the review.`,
    );
  const branch = await currentBranch(checkout);
  const folder = await BranchFolder.of(operatorSettings(layers).cacheDir, checkout, branch);
  const dismissed = parseDismissals(await folder.readAll('dismissal'));
  if (ids.length === 0) return dismissed.map(shown);

  const where = branch === null ? 'this detached HEAD' : `branch ${branch}`;
  const candidates = undo ? dismissed : [...(await openIn(folder)), ...dismissed];
  const advice = undo
    ? `is dismissed on ${where}. "secondlook dismiss" lists those that are.`
    : `is open on ${where}. "secondlook review" shows the IDs; a review of a pull request, --head or --patch has none.`;
  const why = reason?.trim() ? shorten(createMasker(scope.env).mask(reason.trim()), MAX_REASON_LENGTH) : null;
  const chosen = [...new Set(ids.map((id) => namedBy(id, candidates, advice)))].map((each) => ({
    ...each,
    reason: why ?? dismissed.find(({ finding }) => finding.id === each.finding.id)?.reason ?? null,
  }));
  try {
    for (const each of chosen) {
      await (undo ? folder.remove('dismissal', each.finding.id) : folder.write('dismissal', each.finding.id, each));
    }
  } catch (error) {
    throw new UsageError(`Cannot write to the cache folder (${errorMessage(error)}). Check --cache-dir.`);
  }
  return chosen.map(shown);
}

/** The open findings and the notes of all the branch's reviews and pushes, the latest one's first. */
async function openIn(folder: BranchFolder): Promise<StoredDismissal[]> {
  return (await folder.readAll('review')).flatMap((text) => {
    const record = parseRecord(text);
    if (!record) return parsePushed(text);
    return [
      ...record.findings.flatMap(({ finding, seen, state, secrets }) =>
        isOpen(state) ? { finding: asSeen(finding, seen), secrets } : [],
      ),
      ...(record.notes?.kept ?? []).flatMap(({ finding, state }) => (state ? [] : { finding })),
    ].map((each): StoredDismissal => ({ version: VERSION, ...each, reason: null }));
  });
}

function namedBy(typed: string, candidates: readonly StoredDismissal[], advice: string): StoredDismissal {
  const [, digits = '', twin] = /^([0-9a-f]+)(?:-(\d+))?$/.exec(typed.trim().toLowerCase()) ?? [];
  const quoted = JSON.stringify(shorten(typed, 40));
  if (digits.length < MIN_ID_LENGTH)
    throw new UsageError(`${quoted} is no ID. An ID has ${MIN_ID_LENGTH} or more hexadecimal digits, such as 3fa9c1.`);
  const matching = candidates.filter(({ finding: { id } }) => id.startsWith(digits) && id.split('-')[1] === twin);
  const [first, ...others] = groupBy(matching, ({ finding }) => finding.id).map(([latest]) => latest);
  if (!first) throw new UsageError(`No finding with the ID ${quoted} ${advice}`);
  if (others.length === 0) return first;
  const listed = [first, ...others].map(({ finding }) => `${finding.id} (${finding.path}:${finding.startLine})`);
  throw new UsageError(`The ID ${quoted} fits ${listed.join(' and ')}. Give one of these in full.`);
}

function shown({ finding, reason }: StoredDismissal): Dismissal {
  return { finding, shortId: shortIdOf(finding.id), reason };
}
