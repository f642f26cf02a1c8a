import { cp, mkdir, mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { quote } from 'shlex';
import { errorMessage, UsageError } from '../core/errors.ts';
import { packageFile } from '../core/package-files.ts';
import type { RunScope } from '../core/run-scope.ts';
import { Git } from '../git/git.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import type { CommandInput } from './options.ts';
import { reviewCommand } from './review.ts';
import type { CommandScope } from './run-command.ts';

const IDENTITY = { 'user.name': 'Secondlook demo', 'user.email': 'demo@secondlook.invalid' };

/** The step that installs Secondlook: outside the clone, `npx secondlook` would run a stranger's package. */
const INSTALL_STEP = `
  npm install --global "./$(npm pack --silent)"    # npx finds this Secondlook only here`;

export async function demoCommand(
  { args: [folder], options, settings }: CommandInput,
  scope: CommandScope,
): Promise<number> {
  scope.progress({ kind: 'step', text: 'Making the example repository' });
  const place = folder ?? (await mkdtemp(join(tmpdir(), 'secondlook-demo-')));
  const directory = resolve(scope.cwd, place);
  await createDemoRepository(directory, scope);
  try {
    // Naming the base keeps the review local, even in a pull request's CI job.
    const exitCode = await reviewCommand(
      { args: [], options: { ...options, directory, base: 'main' }, settings },
      scope,
    );
    const isRunFromClone = scope.env.npm_command === 'exec' && scope.cwd === packageFile('.');
    process.stderr.write(terminalSafe(nextSteps(place, 'model' in settings, isRunFromClone)));
    return exitCode;
  } catch (error) {
    // The folder is emptied, so that the corrected command can use it again.
    if (error instanceof UsageError) await empty(directory);
    throw error;
  }
}

/** Makes a small shop on `main` and checks out a branch that adds coupons to it, with a few defects. */
async function createDemoRepository(folder: string, scope: RunScope): Promise<void> {
  await mkdir(folder, { recursive: true }).catch((error: unknown) => {
    throw new UsageError(`Cannot make the demo's folder (${errorMessage(error)}). Name another.`);
  });
  if ((await readdir(folder)).length > 0) {
    throw new UsageError(`${folder} is not empty. Name a new or empty folder for the demo.`);
  }
  const git = Git.at(join(folder, '.git'), folder, scope).with({
    config: { ...IDENTITY, 'core.attributesFile': '/dev/null' },
  });
  async function commit(template: string, message: string): Promise<void> {
    await cp(packageFile(`templates/demo/${template}`), folder, { recursive: true });
    await git.run(['add', '--all']);
    await git.run(['commit', '--quiet', '--message', message]);
  }
  await git.run(['init', '--quiet', '--initial-branch=main', '--template=']);
  await commit('main', 'Take orders');
  await git.run(['checkout', '--quiet', '-b', 'coupons']);
  await commit('branch', 'Accept coupons at checkout');
}

async function empty(directory: string): Promise<void> {
  for (const name of await readdir(directory)) await rm(join(directory, name), { recursive: true });
}

function nextSteps(place: string, modelWasTyped: boolean, isRunFromClone: boolean): string {
  return `
The example is a bookshop whose branch adds coupons. To go on${modelWasTyped ? ', with the same --model' : ''}:${isRunFromClone ? INSTALL_STEP : ''}
  cd ${quote(place)}
  git diff main                  # see the change
  secondlook review --preview    # see what a review would cost
  secondlook review --fix        # apply the suggestions
Then run \`secondlook review\` in a repository of your own.
`;
}
