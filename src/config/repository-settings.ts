import type { ZodType } from 'zod';
import type { RuleOwner } from '../core/finding.ts';
import { SEVERITIES, type Severity } from '../core/severity.ts';
import { oneOf } from './options.ts';
import { setting } from './setting.ts';

export const CONTEXTS = ['diff', 'files', 'repo'] as const;
export const DEPTHS = ['quick', 'standard', 'thorough'] as const;
export const CHECK_NAMES = [
  'encoding',
  'line-endings',
  'conflict-markers',
  'secrets',
  'invisible-characters',
  'syntax',
  'large-binary',
] as const;

/** Where an entry of a list is written. The operator's entries have neither field. */
export interface EntryOrigin {
  /** A path in the repository, or `PROJECT:PATH` for a shared file. */
  readonly file?: string;
  readonly owner?: Exclude<RuleOwner, 'company'>;
}

export interface Instruction extends EntryOrigin {
  readonly paths: readonly string[];
  readonly text: string;
}

export interface CustomRule extends EntryOrigin {
  readonly id: string;
  readonly paths: readonly string[];
  readonly pattern: string;
  readonly message: string;
  readonly severity: Severity;
}

/** The settings that a repository's `.secondlook.yml` may set, as may the operator. */
export const REPOSITORY_SETTINGS = {
  language: setting({
    type: (t) => t.text,
    default: 'en',
    description: 'The language of the comments: a tag such as ja, or a name.',
    flag: { group: 'Review', value: 'language', help: 'language of the comments' },
  }),
  authorLanguages: setting({
    type: (t) => t.mapOf(t.text),
    default: {},
    merge: 'map',
    description: "Languages by the login of a pull request's author.",
  }),
  context: setting({
    type: (t) => t.choice(CONTEXTS),
    default: 'repo',
    byFolder: 'value',
    description: 'How much code the model may read.',
    flag: { group: 'Review', value: 'level', help: oneOf(CONTEXTS) },
  }),
  depth: setting({
    type: (t) => t.choice(DEPTHS),
    default: 'standard',
    byFolder: 'value',
    description: 'How many calls are spent on finding and verifying.',
    flag: { group: 'Review', value: 'depth', help: oneOf(DEPTHS) },
  }),
  minConfidence: setting({
    type: (t) => t.wholeNumber(0, 100),
    default: 80,
    byFolder: 'value',
    description: 'The least confidence that makes a comment.',
    flag: { group: 'Review', value: '0-100', help: 'least confidence to comment' },
  }),
  minSeverity: setting({
    type: (t) => t.choice(SEVERITIES),
    default: 'minor',
    byFolder: 'value',
    description: 'The least severity that makes a comment.',
    flag: { group: 'Review', value: 'severity', help: oneOf(SEVERITIES) },
  }),
  maxComments: setting({
    type: (t) => t.wholeNumber(0),
    default: 10,
    description: 'The most new comments in one run.',
    flag: { group: 'Review', value: 'n', help: 'most new comments in one run' },
  }),
  guide: setting({
    type: (t) => t.onOrOff,
    default: true,
    description: 'Whether the summary has a guide for the reviewer.',
    flag: { group: 'Review', negated: true, help: 'leave out the guide for the reviewer' },
  }),
  ignore: setting({
    type: (t) => t.names,
    default: [],
    byFolder: 'paths',
    merge: 'operator-last',
    description: 'Paths to leave out, written as in .gitignore.',
  }),
  neverSend: setting({
    type: (t) => t.closedPaths,
    default: [],
    byFolder: 'paths',
    merge: 'always-append',
    description: 'Paths that no model may see, written as in .gitignore.',
    flag: { group: 'Review', value: 'glob', repeatable: true, help: 'paths that no model may see' },
  }),
  skipTargetBranches: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'Globs of target branches whose pull requests are not reviewed.',
  }),
  skipAuthors: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'Logins whose pull requests are not reviewed.',
  }),
  skipLabels: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'A pull request with one of these labels is not reviewed.',
  }),
  onlyLabels: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'If any are given, only a pull request with one of these labels is reviewed.',
  }),
  trustedUsers: setting({
    type: (t) => t.names,
    default: [],
    merge: 'append',
    description: 'Logins that may give commands and dismiss findings, beside members and the author.',
  }),
  resolveOnPost: setting({
    type: (t) => t.autoAlwaysOrNever,
    default: 'auto',
    description: 'Whether our threads are posted resolved. auto: when open threads would block the merge.',
  }),
  encodings: setting({
    type: (t) => t.listOf(t.entry({ paths: t.paths, encoding: t.encoding })),
    default: [],
    byFolder: 'paths',
    merge: 'repository-last',
    description: 'Files that are not UTF-8.',
  }),
  instructions: setting({
    type: (t): ZodType<readonly Instruction[]> =>
      t.listOf(t.entryOrText({ paths: t.paths.default(['**']), text: t.text })),
    default: [],
    byFolder: 'paths',
    merge: 'append',
    description: 'Guidelines for the model.',
  }),
  rules: setting({
    type: (t): ZodType<readonly CustomRule[]> =>
      t.listOf(
        t.entry({
          id: t.text,
          paths: t.paths,
          pattern: t.pattern,
          message: t.text,
          severity: t.choice(SEVERITIES).default('minor'),
        }),
      ),
    default: [],
    byFolder: 'paths',
    merge: 'append',
    description: 'Patterns to report on added lines, with no model.',
  }),
  checks: setting({
    type: (t) => t.switches(CHECK_NAMES),
    default: {},
    byFolder: 'value',
    merge: 'map',
    description: 'Set a built-in check to false to switch it off.',
  }),
};
