import { execFileSync } from 'node:child_process';
import type { Settings } from '../../src/config/settings.ts';
import { openNetwork } from '../../src/http/network.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { findDefects } from '../../src/stats/after-merge/find-defects.ts';
import type { FlaggedLines, MergedChange } from '../../src/stats/after-merge/merged-change.ts';
import { DAY_MS } from '../../src/stats/period.ts';
import { AUTHORIZATION, serve } from '../git/support.ts';
import type { GitHttpOptions } from '../support/git-http.ts';
import { type Files, GIT_ENVIRONMENT, TestRepository } from '../support/repository.ts';
import { testScope, testSettings } from '../support/scratch.ts';

export const METHODS = ['merge', 'squash', 'rebase', 'fast-forward'] as const;

interface Merge {
  title?: string;
  commits: Files[];
  messages?: string[];
  method?: (typeof METHODS)[number];
  /** Lands on `main` while the pull request is open. */
  meanwhile?: Files;
}

/** A real repository whose clock moves an hour with each commit, and the pull requests merged into it. */
export class MergedHistory {
  readonly repository = new TestRepository();
  readonly changes: Array<{ -readonly [Key in keyof MergedChange]: MergedChange[Key] }> = [];
  now = Date.parse('2026-01-01T00:00:00Z');

  constructor(files: Files) {
    this.commit(files, 'Start');
  }

  git(...args: string[]): string {
    const date = new Date(this.now).toISOString();
    const env = { ...GIT_ENVIRONMENT, GIT_AUTHOR_DATE: date, GIT_COMMITTER_DATE: date };
    return execFileSync('git', args, { cwd: this.repository.path, env, encoding: 'utf8', stdio: 'pipe' }).trim();
  }

  wait(days: number): void {
    this.now += days * DAY_MS;
  }

  commit(files: Files, message: string): string {
    this.wait(1 / 24);
    this.repository.write(files);
    this.git('add', '--all');
    this.git('commit', '--quiet', '--allow-empty', '--message', message);
    return this.git('rev-parse', 'HEAD');
  }

  /** With GitHub's messages. Its head stays on the server under `refs/pull`. */
  merge({ title = 'Add a feature', commits, messages = [], method = 'merge', meanwhile }: Merge) {
    const number = this.changes.length + 1;
    const mergeBase = this.git('rev-parse', 'main');
    this.git('checkout', '--quiet', '--detach');
    const ids = commits.map((files, index) => this.commit(files, messages[index] ?? `Part ${index + 1}`));
    const head = ids.at(-1);
    this.git('update-ref', `refs/pull/${number}/head`, head);
    this.git('checkout', '--quiet', 'main');
    if (meanwhile) this.commit(meanwhile, 'Other work');
    this.wait(1 / 24);
    if (method === 'merge')
      this.git('merge', '--no-ff', '-m', `Merge pull request #${number} from dev/work\n\n${title}`, head);
    if (method === 'fast-forward') this.git('merge', '--ff-only', head);
    if (method === 'rebase') this.git('cherry-pick', ...ids);
    if (method === 'squash') {
      this.git('merge', '--squash', head);
      this.commit({}, `${title} (#${number})`);
    }
    this.changes.push({
      ...{ number, title, head, targetBranch: 'main', url: `pull/${number}`, flags: [] as FlaggedLines[] },
      mergeBase: method === 'fast-forward' ? mergeBase : null,
      mergeCommit: this.git('rev-parse', 'main'),
      mergedAt: new Date(this.now),
      fileUrl: (commit, path, line) => `${commit}/${path}#L${line}`,
    });
    return this.changes.at(-1);
  }

  /** Searches over HTTP, as from a forge. */
  async open(options: GitHttpOptions = {}, given: Partial<Settings> = {}) {
    const server = await serve({ shop: this.repository.path }, options);
    const [scope, settings] = [testScope(), testSettings(given)];
    const connection = { scope, settings, network: await openNetwork(null, scope), masker: createMasker(scope.env) };
    const url = `${server.url}/shop.git`;
    const search = (authorization = AUTHORIZATION) =>
      findDefects({ url, authorization }, this.changes, { ...connection, days: 30, now: new Date(this.now) });
    return { server, url, settings, search };
  }

  /** For each pull request, its defects as `kind path:line subject`, or why they are unknown. */
  async defects(options?: GitHttpOptions, settings?: Partial<Settings>) {
    return brief(await (await this.open(options, settings)).search());
  }
}

export function brief(verdicts: Awaited<ReturnType<typeof findDefects>>) {
  return [...verdicts.values()].map((verdict) =>
    'unknown' in verdict
      ? verdict.unknown
      : verdict.defects.map(
          ({ kind, place, subject }) => `${kind} ${place ? `${place.path}:${place.line}` : '-'} ${subject}`,
        ),
  );
}
