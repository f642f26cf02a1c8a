import { execFileSync } from 'node:child_process';
import { parsePatch } from 'diff';
import type { ChangedFile, Side } from '../../src/core/change.ts';
import type { ProjectAddress, Thread, ThreadDraft } from '../../src/forges/forge.ts';
import { loadForge } from '../../src/forges/registry.ts';
import type { TestForge, TestProject, TestPullRequest } from '../support/forges/test-forge.ts';
import { type Files, GIT_ENVIRONMENT, type TestRepository } from '../support/repository.ts';
import { testScope } from '../support/scratch.ts';

export const numbered = (name: string, count: number) => Array.from({ length: count }, (_, i) => `${name} ${i + 1}`);
export const text = (lines: string[]) => `${lines.join('\n')}\n`;

export const ODD_PATH = 'docs/Ávila 文件 (1) #2+50%.txt';

/**
 * Old line 10 becomes new lines 10 and 11, and old lines 40 and 41 are removed. So the hunks show new lines 7 to 14
 * and 38 to 43.
 */
export const APP_LINES = numbered('line', 60).toSpliced(39, 2).toSpliced(9, 1, 'TEN', '\textra é😀');

const BEFORE: Files = {
  'src/app.txt': text(numbered('line', 60)),
  'src/before.txt': text(numbered('moved', 20)),
  'src/gone.txt': text(numbered('gone', 3)),
  [ODD_PATH]: text(numbered('odd', 3)),
  'untouched.txt': 'a rareword here\n',
};

const AFTER: Files = {
  'src/app.txt': text(APP_LINES),
  'src/before.txt': null,
  'src/after.txt': text(numbered('moved', 20).toSpliced(4, 1, 'MOVED')),
  'src/gone.txt': null,
  'src/new.txt': text(numbered('fresh', 5)),
  [ODD_PATH]: text(['odd 1', 'ODD', 'odd 3']),
};

export async function connect(address: ProjectAddress, env: Record<string, string>) {
  const definition = await loadForge(address.kind);
  return definition.connect(address, fetch, testScope({ env }));
}

/** A project whose branch `feature` holds the change above. Each `open` makes a pull request of a copy of it. */
export async function createFixture<Project extends TestProject>(
  host: Omit<TestForge, 'createProject'> & { createProject(files: Files, settings?: object): Promise<Project> },
  settings?: { threadsBlockMerge?: boolean },
) {
  const project = await host.createProject(BEFORE, settings);
  const { clone } = project;
  const base = clone.git('rev-parse', 'main');
  clone.git('checkout', '--quiet', '-b', 'feature');
  const head = clone.commit(AFTER);
  const files = changedFiles(clone, base, head);
  let opened = 0;

  function draft(path: string, side: Side, startLine: number, endLine = startLine, body?: string): ThreadDraft {
    const file = files.find((candidate) => candidate.path === path);
    return { file, side, startLine, endLine, body: body ?? `About ${side} lines ${startLine} to ${endLine}` };
  }

  async function open(fields = {}) {
    const branch = `TICKET-${++opened}@topic`;
    clone.git('branch', branch, head);
    const people = (await project.openPullRequest({ branch, ...fields })) as Awaited<
      ReturnType<Project['openPullRequest']>
    >;
    const forge = await forgeFor(people, host.env);
    const post = async (...drafts: ThreadDraft[]) => forge.postThreads(await forge.pullRequest(), drafts);
    /** Each reply is a thread and a text. */
    const reply = async (...replies: Array<[Thread, string]>) =>
      forge.postReplies(
        await forge.pullRequest(),
        replies.map(([thread, body]) => ({ thread, body, linkLabel: 'Asked' })),
      );
    const threads = async () => (await forge.conversation()).threads;
    async function push(change: Files) {
      clone.git('checkout', '--quiet', branch);
      const commit = clone.commit(change);
      await project.push(branch);
      return commit;
    }
    return { branch, people, forge, post, reply, threads, push };
  }

  return { project, base, head, draft, open };
}

export async function forgeFor({ address }: Pick<TestPullRequest, 'address'>, env: Record<string, string>) {
  return (await connect(address, env)).pullRequest(address.number);
}

function changedFiles(clone: TestRepository, base: string, head: string): ChangedFile[] {
  const version = (commit: string, path: string) => {
    const bytes = execFileSync('git', ['show', `${commit}:${path}`], { cwd: clone.path, env: GIT_ENVIRONMENT });
    return { mode: '100644', blobId: null, size: bytes.length, bytes };
  };
  return parsePatch(`${clone.git('diff', '-M', base, head)}\n`).map((patch) => {
    const [before, after] = [patch.oldFileName, patch.newFileName].map((name) =>
      name === '/dev/null' ? null : name.slice(2),
    );
    const kept = before === after ? 'modified' : 'renamed';
    return {
      path: after ?? before,
      oldPath: before ?? after,
      status: (!before && 'added') || (!after && 'deleted') || kept,
      kind: 'text',
      old: before && version(base, before),
      new: after && version(head, after),
      hunks: patch.hunks.map(toHunk),
    };
  });
}

function toHunk({ oldStart, oldLines, newStart, newLines, lines }) {
  const next = { old: oldStart, new: newStart };
  return {
    oldStart: oldLines === 0 ? oldStart - 1 : oldStart,
    oldCount: oldLines,
    newStart: newLines === 0 ? newStart - 1 : newStart,
    newCount: newLines,
    lines: lines.map((line) => ({
      kind: { '+': 'added', '-': 'removed', ' ': 'context' }[line[0]],
      text: line.slice(1),
      oldLine: line[0] === '+' ? null : next.old++,
      newLine: line[0] === '-' ? null : next.new++,
    })),
  };
}
