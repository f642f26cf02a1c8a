import { type OptionValues, option, switchOption, textOption } from '../config/options.ts';
import type { PlainSettings } from '../config/settings.ts';
import type { Environment, ProgressEvent } from '../core/run-scope.ts';

/** The options that say what to review, for the command and the library alike. */
export const TARGET_OPTIONS = {
  /** The repository, or a pull request's checkout. Default: `cwd`. */
  directory: textOption('dir', 'the repository', { short: '-C', shownDefault: 'here' }),
  base: textOption('ref', 'review what was added since this ref'),
  head: textOption('ref', 'review up to this ref, and remember nothing', { shownDefault: 'the work tree' }),
  staged: switchOption('review what is staged'),
  patch: textOption('file', 'review a patch; - reads standard input'),
  /** Globs as in `.gitignore`. Other files are left out. Not for a pull request. */
  path: option({
    type: (t) => t.listOf(t.text),
    flag: { value: 'glob', repeatable: true, help: 'in a local review, only the files that match, as in .gitignore' },
  }),
  /** Post nothing; the report has the `plan`. */
  dryRun: switchOption('review a pull request and post nothing'),
  /** Read all of the change again. */
  full: switchOption('read all of the change again, not only what is new'),
  /** Call no model; the report has an `estimate`. */
  preview: switchOption('show files, tokens and estimated cost; calls no model'),
};

/** What to review. With none of these: the CI job's pull request, else the current branch and its uncommitted work. */
export interface ReviewTarget extends Partial<Omit<OptionValues<typeof TARGET_OPTIONS>, 'patch'>> {
  /** A pull request to review and post on. */
  readonly url?: string;
  /** The text of a patch. */
  readonly patch?: string | Uint8Array;
}

/** The library's options: a target, every key of the operator's file, and the file itself. Variables fill in settings. */
export interface ReviewOptions extends ReviewTarget, Partial<Omit<PlainSettings, 'model' | 'link'>> {
  readonly model?: string | readonly string[];
  /** Other repositories that the model may read, each as `NAME=URL_OR_PATH[#REF]`. */
  readonly link?: readonly string[];
  readonly config?: string;
  /** The variables. Default: the process's own. */
  readonly env?: Environment;
  readonly cwd?: string;
  readonly signal?: AbortSignal;
  readonly onProgress?: (event: ProgressEvent) => void;
}
