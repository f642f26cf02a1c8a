import { spawn } from 'node:child_process';
import { afterAll, beforeEach } from 'vitest';
import { runCli, watchChild } from '../../support/cli.ts';
import { type Files, GIT_ENVIRONMENT, TestRepository } from '../../support/repository.ts';
import { cleanEnvironment, scratchFolder } from '../../support/scratch.ts';
import { proposal, startScriptedModel } from '../../support/scripted-model.ts';

/** A file whose one line is easy to find in a prompt. */
export const file = (name: string): Files => ({ [`${name}.js`]: `export const ${name} = 'code of ${name}';\n` });

export const defectIn = (name: string, fields = {}) => ({
  summary: 'A change.',
  findings: [proposal({ path: `${name}.js`, quote: `export const ${name} = 'code of ${name}';`, ...fields })],
});

/** A model for the tests of one file, and clones that push to a real remote beside it. */
export async function pushRig() {
  const model = await startScriptedModel();
  afterAll(() => model.close());
  beforeEach(() => {
    model.script = {};
  });

  /** A clone whose `main` is on `origin`, unless that is to be empty. */
  function clone({ isEmpty = false } = {}) {
    const repository = new TestRepository(file('start'));
    const remote = scratchFolder();
    repository.git('init', '--quiet', '--bare', '--initial-branch=main', remote);
    repository.git('remote', 'add', 'origin', remote);
    if (!isEmpty) repository.git('push', '--quiet', 'origin', 'main');
    const env = cleanEnvironment({ ...GIT_ENVIRONMENT, ...model.env, SECONDLOOK_CONTEXT: 'diff' });

    /** Runs a program that may start the hook. `reviews` has, for each review, the names of `file` that it saw added. */
    async function run(program: string, args: string[], options: { cwd?: string; env?: object } = {}) {
      model.calls.length = 0;
      const child = spawn(program, args, { cwd: options.cwd ?? repository.path, env: { ...env, ...options.env } });
      const { code, stdout, stderr } = await watchChild(child).done;
      const prompts = model.calls.filter(({ task }) => task === 'find').map(({ prompt }) => prompt);
      const reviews = prompts.map((prompt) =>
        Array.from(prompt.matchAll(/\+.*'code of (\w+)'/g), ([, name]) => name).sort(),
      );
      return { code, stdout, stderr, prompts, reviews };
    }
    return Object.assign(repository, {
      remote,
      env,
      run,
      push: (...args: string[]) => run('git', ['push', ...args]),
      secondlook: (...args: string[]) => runCli(args, { cwd: repository.path, env }),
      onRemote: (ref: string) => repository.git('ls-remote', remote, ref).split('\t')[0],
    });
  }
  return { model, clone };
}
