import { resolve } from 'node:path';
import { text } from 'node:stream/consumers';
import { join as shellWords } from 'shlex';
import { runReview } from '../app/run-review.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { flagName, type OptionTable, type OptionValues, type RawOptions } from '../config/options.ts';
import { operatorSettings } from '../config/resolve.ts';
import { SETTING_OPTIONS } from '../config/settings.ts';
import { errorMessage, UsageError } from '../core/errors.ts';
import { packageFile } from '../core/package-files.ts';
import { isIncomplete, type ReportedFinding } from '../core/report.ts';
import type { Environment } from '../core/run-scope.ts';
import { isAtLeast } from '../core/severity.ts';
import { splitLines } from '../core/text.ts';
import { hasModel } from '../engines/model-spec.ts';
import { type Checkout, findCheckout, hookCheckout, pathsFromHere } from '../git/checkout.ts';
import { listPaths } from '../git/names.ts';
import { EXIT_BLOCKED, findHookPlace, installHook, uninstallHook, whoShares } from '../git/push-hook.ts';
import { findPushedCommits, type Push } from '../git/pushed-commits.ts';
import { plural } from '../i18n/format.ts';
import { formatReport } from '../report/format-report.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import { type CommandInput, HOOK_OPTIONS } from './options.ts';
import { openOutput } from './output.ts';
import { codeFrames } from './review.ts';
import { type CommandScope, EXIT } from './run-command.ts';

type HookOptions = OptionValues<typeof HOOK_OPTIONS>;

/** Each ref is a review with a budget of its own, and `git push --all` may bring hundreds. */
const MAX_REFS = 10;
/** The local ref is whatever was typed, which may hold spaces. */
const REF_UPDATE = /^(.+) ([0-9a-f]+) (\S+) ([0-9a-f]+)$/;

export async function hookCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  const [action, ...args] = input.args;
  if (action === 'run') return runHook(args, input, scope);
  if ((action !== 'install' && action !== 'uninstall') || args.length > 0)
    throw new UsageError(`"hook ${input.args.join(' ')}" is not a command. Give install, uninstall or run.`);

  const options = hookOptions(input);
  const checkout = await findCheckout(options.directory ?? '.', scope);
  if (!checkout) throw new UsageError('This is not a git repository. Run this in one, or name it with -C.');
  const lines = await (action === 'install' ? install(checkout, options, input, scope) : uninstall(checkout, options));
  process.stdout.write(terminalSafe(`${lines.join('\n')}\n`));
  return EXIT.ok;
}

/** Variables are not read: a SECONDLOOK_FAIL_ON that is meant for `review` must stop no push. */
function hookOptions(input: CommandInput): HookOptions {
  return readOptions(HOOK_OPTIONS, input.options, {});
}

async function install(
  checkout: Checkout,
  { failOn, force }: HookOptions,
  input: CommandInput,
  scope: CommandScope,
): Promise<string[]> {
  const settings = operatorSettings(await readLayers(input.settings, scope));
  const { directory: _, force: __, ...kept } = input.options;
  const flags = asFlags({ ...kept, ...input.settings }, { ...HOOK_OPTIONS, ...SETTING_OPTIONS }, scope.cwd);
  const ownLine = `secondlook ${shellWords(['hook', 'run', ...flags])} -- "$@" || [ $? -ne ${EXIT_BLOCKED} ] || exit 1`;

  const place = await findHookPlace(checkout);
  const { file } = place;
  const sharing = await whoShares(checkout, place, scope);
  if (sharing === 'tracked')
    throw new UsageError(`Git tracks ${file}, so it is left alone. Add this line to it: ${ownLine}`);
  if (sharing === 'not-ignored' && !force)
    throw new UsageError(
      `${file} could be committed, and would name paths of this machine. Add --force to install it there.`,
    );
  if (sharing === 'other-repositories' && !force)
    throw new UsageError(
      `${file} is outside this repository, and others may use it. Add --force to review their pushes too.`,
    );

  const command = { node: process.execPath, script: packageFile('bin/secondlook.js'), flags };
  const { wasInstalled, hasEarlier } = await installHook(place, command, force);
  const isHusky = /\.husky._.pre-push$/.test(file);
  const lacksModel = settings.model.length === 0 && !hasModel(settings, scope.env);
  return [
    `✓ ${wasInstalled ? 'Updated' : 'Installed'} ${file}`,
    failOn
      ? `An open finding that is ${failOn} or worse stops a push. An incomplete review only warns.`
      : 'It reviews each push and stops none. To stop on findings, install it again with --fail-on.',
    ...(hasEarlier ? [`The earlier hook runs first, from ${place.earlier}`] : []),
    ...(isHusky
      ? [
          `Husky overwrites this at each npm install. To keep the review, add this line to .husky/pre-push instead: ${ownLine}`,
        ]
      : []),
    ...(lacksModel
      ? ['No model is configured, so only the checks will run. Set a key, or install it again with --model.']
      : []),
  ];
}

async function uninstall(checkout: Checkout, { force }: HookOptions): Promise<string[]> {
  const place = await findHookPlace(checkout);
  const { wasInstalled, hasEarlier } = await uninstallHook(place, force);
  if (!wasInstalled) return [`No hook of Secondlook's is at ${place.file}`];
  return [hasEarlier ? `✓ Removed the hook, and put the earlier one back at ${place.file}` : `✓ Removed ${place.file}`];
}

/** Typed options as arguments again. Paths become absolute, since git runs a hook at the top of any work tree. */
function asFlags(typed: RawOptions, table: OptionTable, cwd: string): string[] {
  return Object.entries(typed).flatMap(([key, given]) => {
    const { value, negated } = table[key]?.flag ?? {};
    if (value === undefined) return negated ? flagName(key).replace('--', '--no-') : flagName(key);
    const isPath = value === 'file' || value === 'dir';
    return [given].flat().map((each) => `${flagName(key)}=${isPath ? resolve(cwd, String(each)) : each}`);
  });
}

/** Reviews a push. Whatever goes wrong is a warning, since the pre-commit framework stops a push at any exit code. */
async function runHook(args: readonly string[], input: CommandInput, scope: CommandScope): Promise<number> {
  const [remote] = args;
  const push = remote === undefined ? pushOfPreCommit(scope.env) : pushOfGit(remote, await text(process.stdin));
  if (!push)
    throw new UsageError('Nothing is being pushed. Git starts "hook run"; to review now, run secondlook review.');
  const blocking = await orWarn('This push', scope, () => reviewPush(push, input, scope));
  if (blocking.length === 0) return EXIT.ok;
  const ids = blocking.flatMap(({ shortId }) => shortId ?? []);
  const { cacheDir } = input.settings;
  const where = cacheDir === undefined ? [] : asFlags({ cacheDir }, SETTING_OPTIONS, scope.cwd);
  const dismiss = ids.length > 0 ? ` To dismiss: secondlook dismiss ${shellWords([...new Set(ids), ...where])}` : '';
  const stopped = `The push is stopped by ${plural(blocking.length, 'open finding')}. Fix the commits, or push with --no-verify.`;
  scope.progress({ kind: 'warning', text: stopped + dismiss });
  return EXIT_BLOCKED;
}

function pushOfGit(remote: string, lines: string): Push {
  const updates = splitLines(lines).map((line) => {
    const [, localRef, local, remoteRef, tip] = REF_UPDATE.exec(line) ?? [];
    if (localRef && local && remoteRef && tip) return { localRef, local, remoteRef, remote: tip };
    throw new UsageError(`Standard input is not what git gives a pre-push hook: ${line}`);
  });
  return { remote, updates };
}

/** The framework keeps git's input to itself, and names only the first ref that brings commits. */
function pushOfPreCommit(env: Environment): Push | null {
  // A first push has no range, only a branch.
  const local = env.PRE_COMMIT_TO_REF ?? env.PRE_COMMIT_LOCAL_BRANCH;
  if (!local) return null;
  const localRef = env.PRE_COMMIT_LOCAL_BRANCH ?? local;
  const update = {
    localRef,
    local,
    remoteRef: env.PRE_COMMIT_REMOTE_BRANCH ?? local,
    remote: env.PRE_COMMIT_FROM_REF ?? '0',
  };
  return { remote: env.PRE_COMMIT_REMOTE_NAME ?? '', updates: [update] };
}

/** Returns the findings that stop the push. */
async function reviewPush(push: Push, input: CommandInput, scope: CommandScope): Promise<ReportedFinding[]> {
  const { failOn, format, directory } = hookOptions(input);
  const checkout = await (directory === undefined ? hookCheckout(scope) : findCheckout(directory, scope));
  if (!checkout) throw new UsageError('This is not a git repository.');
  const refs = await findPushedCommits(checkout, push);
  if (refs.length === 0) return [];
  const layers = await readLayers(input.settings, scope);
  const [output, locate] = await Promise.all([openOutput(undefined, scope), pathsFromHere(checkout, scope)]);

  const blocking: ReportedFinding[] = [];
  for (const pushed of refs.slice(0, MAX_REFS)) {
    scope.progress({ kind: 'note', text: `Secondlook reviews ${plural(pushed.count, 'commit')} of ${pushed.name}` });
    const found = await orWarn(pushed.name, scope, async () => {
      const { report, code } = await runReview({ pushed, directory: checkout.commonDirectory }, layers, scope);
      await output.write(await formatReport(report, format, { ...output.style, excerpt: codeFrames(code), locate }));
      if (failOn === undefined) return [];
      const serious = report.findings.filter(({ severity }) => isAtLeast(severity, failOn));
      const text = `The review of ${pushed.name} is incomplete. That does not stop the push.`;
      if (serious.length === 0 && isIncomplete(report)) scope.progress({ kind: 'warning', text });
      return serious;
    });
    blocking.push(...found);
  }
  const left = refs.slice(MAX_REFS).map(({ name }) => name);
  const text = `Not reviewed, since only ${MAX_REFS} refs of a push are: ${listPaths(left)}`;
  if (left.length > 0) scope.progress({ kind: 'warning', text });
  return blocking;
}

async function orWarn<Item>(subject: string, scope: CommandScope, review: () => Promise<Item[]>): Promise<Item[]> {
  try {
    return await review();
  } catch (error) {
    scope.signal.throwIfAborted();
    scope.pauseProgress();
    scope.progress({ kind: 'warning', text: `${subject} is not reviewed by Secondlook: ${errorMessage(error)}` });
    return [];
  }
}
