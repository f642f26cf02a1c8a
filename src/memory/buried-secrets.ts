import { runChecks } from '../checks/run-checks.ts';
import { settingsAt } from '../config/resolve.ts';
import { ServiceError, UsageError } from '../core/errors.ts';
import type { Finding } from '../core/finding.ts';
import type { Notice } from '../core/report.ts';
import { isAtLeast } from '../core/severity.ts';
import { sha256, splitLines } from '../core/text.ts';
import { readLocalFiles } from '../git/local-files.ts';
import type { LocalPatch } from '../git/local-patch.ts';
import type { PushedCommits } from '../git/pushed-commits.ts';
import { compareTrees } from '../git/tree-changes.ts';
import type { ReviewSession } from '../review/session.ts';
import { hashesOfLines, secretHashes } from './recall.ts';

// A review reads what a push changes in all. But a secret that one commit adds and the next removes, as someone whose
// push was stopped is likely to do, reaches the remote too.

const MAX_COMMITS = 200;
const STOPPED: Notice = { kind: 'check-stopped', detail: 'check:secrets' };

export interface BuriedSecret {
  /** At its place in the commit that its title names. */
  readonly finding: Finding;
  readonly secrets: string[];
}

/** The secrets in a push's earlier commits that its last one has not, but for the lines with a hash in `dismissed`. */
export async function findBuriedSecrets(
  session: ReviewSession,
  { repository, edits }: LocalPatch,
  { head, bases }: PushedCommits,
  dismissed: readonly string[],
): Promise<{ found: BuriedSecret[]; notices: Notice[] }> {
  const { settings, masker, change, source } = session;
  const { store } = repository;
  const args = ['rev-list', '--no-merges', '--parents', '--reverse', head, ...bases.map((id) => `^${id}`)];
  const commits = splitLines(await store.git.text(args)).filter((row) => !row.startsWith(head));
  const notices = commits.length > MAX_COMMITS ? [STOPPED] : [];
  const atEnds = new Set(edits.flatMap((edit) => [edit.old?.id, edit.new?.id]));
  const known = new Set([...dismissed, ...change.files.flatMap((file) => hashesOfLines(file.new?.bytes))]);
  const found: BuriedSecret[] = [];

  async function checkCommit(commit: string, parent: string): Promise<void> {
    const changes = await compareTrees(store, parent, commit);
    if (changes.every((each) => !each.new || atEnds.has(each.new.id))) return;
    const files = await readLocalFiles(changes, repository);
    const checked = await runChecks(files, { ...settings, rules: [] }, masker, session);
    if (checked.notices.some(({ detail }) => detail === STOPPED.detail)) notices.push(STOPPED);
    for (const finding of checked.findings) {
      const { id, path, title, severity } = finding;
      const secrets = secretHashes({ change: { ...change, files } }, finding);
      if (!secrets || !isAtLeast(severity, settingsAt(settings, path).minSeverity)) continue;
      for (const hash of hashesOfLines((await source.head?.read([path]))?.get(path))) known.add(hash);
      if (secrets.every((hash) => known.has(hash))) continue;
      for (const hash of secrets) known.add(hash);
      const own = { id: sha256(id, commit).slice(0, id.length), title: `${title} (${commit.slice(0, 8)})` };
      found.push({ finding: { ...finding, ...own }, secrets });
    }
  }

  for (const [commit = '', parent] of commits.slice(-MAX_COMMITS).map((row) => row.split(' '))) {
    try {
      await checkCommit(commit, parent ?? (await store.writeTree([])));
    } catch (error) {
      // One commit may be over the limits that the whole push keeps, or lack its files in a partial clone.
      if (!(error instanceof ServiceError || error instanceof UsageError)) throw error;
      notices.push(STOPPED);
    }
  }
  return { found, notices };
}
