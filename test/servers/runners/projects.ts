import { spawnSync } from 'node:child_process';
import { expect } from 'vitest';
import { AFTER, BEFORE } from '../../ci/jobs.ts';
import { runCli } from '../../support/cli.ts';
import type { TestForge } from '../../support/forges/test-forge.ts';
import type { Files } from '../../support/repository.ts';

export const FINDING = expect.objectContaining({ path: 'cart.js', line: 2 });

interface SetUp {
  main?: Files;
  branch?: Files;
  /** The further arguments of `init`; null to leave the project as `main` has it. */
  init?: string[] | null;
  fork?: boolean;
  description?: string;
}

/** A project that has run `init` and committed the result, with a pull request that brings in the bug. */
export async function initialisedProject(forge: TestForge, { main, branch, init = [], ...fields }: SetUp = {}) {
  const project = await forge.createProject({ ...BEFORE, ...main });
  const { clone, address } = project;
  if (init) {
    const model = init.includes('--model') ? [] : ['--model', 'compatible:scripted'];
    const ran = await runCli(['init', '--yes', '--forge', address.kind, ...model, ...init], { cwd: clone.path });
    expect(ran).toMatchObject({ code: 0 });
    clone.commit({}, 'Add Secondlook');
    await project.push('main');
  }
  clone.git('checkout', '--quiet', '-b', 'feature');
  // Any npm that read the branch's settings would install nothing.
  const head = clone.commit({ ...AFTER, '.npmrc': 'dry-run=true\n', ...branch });
  return { project, head, pull: await project.openPullRequest({ branch: 'feature', ...fields }) };
}

/** The files in these folders that hold the text. */
export function filesWith(text: string, ...folders: string[]): string[] {
  const { stdout, stderr } = spawnSync('grep', ['-rlF', text, ...folders], { encoding: 'utf8' });
  return (stdout + stderr).split('\n').filter(Boolean);
}
