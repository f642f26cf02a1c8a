import { splitLines } from '../core/text.ts';

interface Commit {
  readonly parents: readonly string[];
  readonly message: string;
}

/** A merged pull request, with the commits by which it reached the branch. */
interface Landing {
  readonly ids: readonly string[];
  readonly change: { readonly number: number; readonly title: string };
}

/** What a commit on the branch says that it does. */
export interface Intent {
  /** `revert` only where the message does not name what it reverts, so that the lines must show it. */
  readonly kind: 'fix' | 'revert' | null;
  /** For a merge, the title of its pull request or the name of its branch. */
  readonly subject: string;
  /** Its own message and those of the commits that it merged, where they name what they revert. */
  readonly reverts: readonly string[];
}

/** Gitea, Azure DevOps and Bitbucket Data Center put the title in a merge's first line. */
const TITLED_MERGE = /^Merge pull request '(.+)' \([#!]\d+\) from |^(?:Merged PR \d+|Pull request #\d+): (.+)/;
/** GitHub, Bitbucket, GitLab and git itself name the branch. The title, if any, is the next line. */
const BRANCH_MERGE =
  /^Merge pull request #\d+ (?:from [^/\s]+\/|in \S+ from )(\S+)|^Merged in (\S+)|^Merge (?:remote-tracking )?branch '(.+?)'/;
const NOT_A_TITLE = /^(?:See merge request |Approved-by:|\* commit '|# Conflicts|Conflicts:)/;

const TICKET = /^(?:\[[A-Z][A-Z\d]+-\d+\]|[A-Z][A-Z\d]+-\d+|#\d+)[:\s]*/;
const CONVENTIONAL_TYPE = /^(feat|feature|docs?|style|refactor|perf|tests?|build|ci|chore|fix)(?:\([^)]*\))?!?:/i;
const FIX =
  /(?<![\p{L}\d])(?:(?:hot|bug)?fix(?:e[sd]|ing)?(?![\p{L}-])|(?:hot|bug)fix|fix-|bug(?!\p{L})|regression(?!\p{L})|исправ|почин|фикс(?![аи])|баг(?!аж))|修正|不具合|バグ/iu;
const NO_DEFECT =
  /\b(?:typos?|spelling|lint(?:er|ing)?|eslint|formatting|prettier|whitespace|indentation|code style|comments|docs|documentation|readme|changelog|flaky|merge conflicts?|fixed[- ](?:width|size|point|length))\b|опечат|誤字|タイポ/iu;
const REVERT = /^(?:revert(?:s|ed|ing)?\b|roll(?:ed)? ?back\b|back(?:ed)? ?out\b|откат)|(?:を|の)(?:差し戻|リバート)/iu;
const REVERTED_REVERT = /^(?:Revert "Revert |Reapply ")/m;
const REVERTED_COMMIT = /\breverts commit ([0-9a-f]{7,64})\b/gi;
/** A statement that a pull request is reverted, which "should we revert #7?" is not. */
const REVERTED_NUMBER =
  /(?:^|\bThis |: )reverts?:? (?:(?:merge|pull) request |PR )?(?:[\w.-]+\/[\w./-]+)?[#!](\d+)\b/gim;
const REVERTED_TITLE = /\bRevert ["'](.+)["']/g;

export function readIntent(commit: Commit, merged: readonly Commit[]): Intent {
  const { title, branch } = heading(commit.message);
  const subject = title ?? branch ?? '';
  const messages = [commit, ...merged].map(({ message }) => message);
  // Putting a change back says nothing against the revert.
  if (REVERTED_REVERT.test(subject)) return { kind: null, subject, reverts: [] };
  const texts = [commit.message.replace(/^.*/, () => subject), ...messages.slice(1)];
  const reverts = texts.filter((text) => !REVERTED_REVERT.test(text) && namesSomething(text));
  if (namesSomething(subject)) return { kind: null, subject, reverts };
  if (REVERT.test(subject.replace(TICKET, ''))) return { kind: reverts.length > 0 ? null : 'revert', subject, reverts };

  // A "fix" among the commits of a feature mends that feature, so they speak only for a merge with no title.
  const work = title === null ? merged.filter(({ parents }) => parents.length === 1) : [];
  const isAllFixes = work.length > 0 && work.every(({ message }) => isFix(splitLines(message)[0] ?? ''));
  const isFixBranch = /(?:^|\/)(?:hot|bug)?fix(?:es)?[/_-]|^bugs?\//i.test(branch ?? '') && !NO_DEFECT.test(subject);
  return { kind: isFix(subject) || isFixBranch || isAllFixes ? 'fix' : null, subject, reverts };
}

/**
 * Whether a commit reverts this pull request. The most exact name counts: titles recur, and a number may be another
 * project's.
 */
export function revertsLanding({ reverts }: Intent, { ids, change }: Landing): boolean {
  return reverts.some((text) => {
    const [commits, numbers] = [captures(text, REVERTED_COMMIT), captures(text, REVERTED_NUMBER)];
    if (commits.length > 0) return commits.some((named) => ids.some((id) => id.startsWith(named.toLowerCase())));
    if (numbers.length > 0) return numbers.includes(String(change.number));
    return captures(text, REVERTED_TITLE).some((title) => title.replace(/ \([#!]\d+\)$/, '') === change.title);
  });
}

/** A message's first line; for a merge, the title of its pull request or the name of its branch. */
export function subjectOf(message: string): string {
  const { title, branch } = heading(message);
  return title ?? `Merge ${branch}`;
}

/** What one commit is, by its subject alone: the body of a squashed feature lists the fixes and reverts on its way. */
export function kindOfCommit(message: string): Intent['kind'] {
  const { kind, reverts } = readIntent({ parents: [], message: subjectOf(message) }, []);
  return reverts.length > 0 ? 'revert' : kind;
}

function heading(message: string): { title: string | null; branch: string | null } {
  const [first = '', ...rest] = splitLines(message);
  const title = TITLED_MERGE.exec(first)?.slice(1).find(Boolean);
  const branch = BRANCH_MERGE.exec(first)?.slice(1).find(Boolean);
  if (branch === undefined) return { title: title ?? first, branch: null };
  const next = rest.find((line) => line.trim() !== '');
  return { title: next === undefined || NOT_A_TITLE.test(next) ? null : next.trim(), branch };
}

function isFix(subject: string): boolean {
  const type = CONVENTIONAL_TYPE.exec(subject.replace(TICKET, ''))?.[1]?.toLowerCase();
  return (type === undefined ? FIX.test(subject) : type === 'fix') && !NO_DEFECT.test(subject);
}

function namesSomething(text: string): boolean {
  return [REVERTED_COMMIT, REVERTED_NUMBER, REVERTED_TITLE].some((pattern) => captures(text, pattern).length > 0);
}

function captures(text: string, pattern: RegExp): string[] {
  return Array.from(text.matchAll(pattern), ([, capture = '']) => capture);
}
