import type { Cap, CapRoom } from '../core/reason.ts';
import { formatCount, formatUsd, helpTable, plural } from './format.ts';

const number = (count: number): string => formatCount(count, 'en');

const ROTATE_SECRET =
  "Anyone who can read the repository can use it, and deleting the line leaves it in git's history. Revoke it, and read the new one from the environment or a secret store.";

/**
 * Every fixed phrase, in English. The other languages have this table's type, so a phrase cannot be left out.
 * A string handed to a phrase is already safe for where it is shown.
 */
const amount = ({ unit }: Cap, value: number): string =>
  unit === 'tokens' ? plural(value, 'token') : formatUsd(value);

function capName(cap: Cap): string {
  const owner = { project: "this project's", share: "this project's share of the service's", service: "the service's" };
  const period = cap.period === 'day' ? 'daily' : 'monthly';
  return `${owner[cap.scope]} ${period} spending cap (${amount(cap, cap.limit)}, set by ${cap.name})`;
}

export const ENGLISH = {
  comma: ', ',
  andMore: (count: number) => `and ${number(count)} more`,

  severity: { critical: 'Critical', major: 'Major', minor: 'Minor', info: 'Info' },
  category: {
    bug: 'Bug',
    security: 'Security',
    performance: 'Performance',
    guideline: 'Guideline',
    comment: 'Contradicts a comment',
    other: 'Other',
  },
  lines: (range: string, several: boolean) => `${several ? 'Lines' : 'Line'} ${range}`,
  removed: (place: string) => `${place} (removed)`,
  confidence: 'Confidence',
  rule: 'Project rule',
  ruleOf: { company: 'Company rule', shared: 'Shared rule', repository: 'Repository rule', folder: 'Folder rule' },
  requiredBy: 'Required by',
  unmetRequirement: 'Unmet requirement',
  sameCause: 'Same cause',
  suggestedFix: 'Suggested fix',
  uncheckedFix: 'Possible fix, not checked',
  shortened: 'Shortened to fit the limit on the size of a comment.',

  findings: (count: number) => plural(count, 'finding'),
  needPerson: (count: number) => `${number(count)} ${count === 1 ? 'needs' : 'need'} a person`,
  noFindings: 'No issues found',
  noOpenFindings: 'No open findings',
  noComments: 'No comments, but see the findings held back',
  nothingToReview: 'Nothing to review',
  skipped: 'Review skipped',
  checksOnly: 'Checks only, no model read this change',
  partial: 'Review incomplete',
  failed: 'Review failed',
  waiting: 'Review waiting',
  notClean: 'There may be defects that are not listed here.',
  preview: 'Preview, nothing was sent to a model',

  paused: 'Reviews are paused. Comment `/secondlook resume` to continue.',
  postedResolved: 'Threads are posted as resolved so that they do not block the merge. Those listed here still stand.',
  ceiling: {
    threads: 'The limit on threads was reached, so further findings appear only in this summary.',
    spend: 'The spending limit was reached, so further changes are not reviewed.',
  },
  needsPerson: 'Needs a person',
  needsPersonHint: `We could not agree on these. Each stays open until it is fixed, declined with "won't fix", or its thread is resolved.`,
  openFindings: 'Open findings',
  unposted: {
    'already-raised': 'Already raised in a comment',
    'over-limit': 'Open, but over the limit on comments',
    'reviewed-before': 'Open, in code that was reviewed before',
  },
  reviewer: {
    findings: (account: string) => `Review by ${account}`,
    leftOut: (account: string) => `Left out the markers of ${account}. To read them, add --bot-accounts.`,
    bot: 'a bot',
    notBot: 'not marked as a bot',
    member: 'a member of the project',
    notMember: 'not a member of the project',
    membershipUnknown: 'the forge does not say whether it is a member',
    named: 'named in --bot-accounts',
    own: "this token's account",
  },
  byModel: 'By model',
  modelFailed: 'Could not finish',
  settledState: {
    fixed: 'Fixed',
    withdrawn: 'Withdrawn',
    'wont-fix': "Won't fix",
    resolved: 'Resolved by a person',
    outdated: 'No longer in this change',
  },
  memory: {
    stillOpen: 'Still open',
    id: (id: string) => `ID ${id}`,
    dismissed: (count: number) => `Dismissed: ${number(count)}`,
    howToDismiss: 'To settle one that needs no fix: `secondlook dismiss ID`',
    onlyNew: (files: number) => `Only what is new since the last review was read, in ${plural(files, 'file')}.`,
    openElsewhere: (count: number) => `Open findings outside --path: ${number(count)}`,
    afresh: {
      full: 'Started afresh, as --full asks.',
      'no-cache': 'Started afresh, as --no-cache asks.',
      model: 'Started afresh: the last review was by another model.',
      settings: 'Started afresh, since settings have changed',
      guidelines: 'Started afresh: the guidelines or lessons have changed.',
      unreadable: 'Started afresh: the record of the last review is damaged, or from another version.',
    },
  },
  heldBack: {
    waived: "Company rules set aside by a lesson that is not the company's",
    unverified: 'Unverified, may be wrong',
    'low-confidence': 'Near misses, just under the confidence cut',
    'below-severity': 'Below the severity threshold',
    lesson: 'Dropped because of a lesson from earlier reviews',
  },
  notes: {
    heading: 'Notes',
    count: (count: number) => plural(count, 'note'),
    about: 'Worth an edit, but no reason to hold the merge.',
    howToDecline: "To drop one, comment `/secondlook won't fix:` and its title.",
    alsoAt: (places: string) => `also at ${places}`,
    notShown: (count: number) =>
      `${plural(count, 'note')} did not fit here. \`--format markdown\` lists all that are kept.`,
    notKept: (count: number) =>
      `There was no room to keep ${plural(count, 'more note')}. Once there are fewer, \`/secondlook review full\` looks again.`,
    notPrinted: (count: number) => `and ${number(count)} more, which \`--format markdown\` lists`,
  },
  failedChecks: 'Failed checks',
  requirements: 'Requirements',
  requirementsOf: (ticket: string) => `Requirements of ${ticket}`,
  requirement: {
    met: 'Met',
    'not-met': 'Not met',
    'not-checkable': 'Not checkable',
    'left-for-later': 'Not in this change',
  },
  guide: {
    decisions: 'For your judgement',
    order: 'Reading order',
    setApart: 'Mechanical',
    other: 'Other files',
    generated: 'Generated or third-party',
    allFiles: 'All files, by group',
    outdated: 'This was written before the latest push.',
  },
  lesson: 'Lesson',
  companyLesson: 'Company lesson',
  notReviewed: 'Not reviewed',
  leftOut: 'Files left out',
  fileReason: {
    generated: 'Generated',
    vendored: 'Third-party code',
    'lock-file': 'Lock file',
    minified: 'Minified',
    ignored: 'Ignored in the settings',
    'never-send': 'Never sent to a model',
    encrypted: 'Stored encrypted',
    pointer: 'A pointer to content kept elsewhere',
    binary: 'Binary',
    submodule: 'Submodule',
    symlink: 'Symbolic link',
    'too-large': 'Too large',
    'no-text-change': 'Text unchanged',
    'already-in-target': 'Already in the target branch',
    'outside-path': 'Outside --path',
    'no-model': 'No model',
    preview: 'Preview',
    budget: 'The budget ran out',
    deadline: 'Time ran out',
    'model-error': 'The model failed',
    unreadable: 'Could not be read as text',
  },
  notice: {
    'changes-review-rules': 'This change edits the review rules; those of the target branch were used',
    'setting-locked': 'The operator has locked these settings, so they had no effect',
    'setting-operator-only': 'Only the operator can set these, so they had no effect',
    'setting-root-only': "These settings cannot vary by folder, so they count only in the root's file",
    'settings-invalid': "A folder's settings have a mistake and were not used; `secondlook doctor` names it",
    'settings-third-party': 'Of settings among vendored code or test fixtures, only `neverSend` counts',
    'folder-closed': 'No model saw these folders, as their `neverSend` could not be read',
    'never-send-negated': 'A repository cannot reopen paths with `!` in `neverSend`, so they stayed closed',
    'extends-not-allowed':
      "Shared settings were not read, as the operator's `allowExtends` does not name their project",
    'shared-withheld':
      "Shared guidelines and rules were not applied, as some readers here may be unable to open them; the operator's `quoteShared` allows it",
    'partial-search': 'Only part of the repository could be searched',
    'partial-history': 'Only part of the git history could be read',
    'context-narrowed':
      'To cover more files within the budget, the model saw the changed lines with little of the code around them',
    'look-up-limit': 'The model reached the limit on look-ups',
    'link-unavailable': 'A linked repository could not be read',
    'links-closed': 'Linked repositories and submodules were not read, as the author is not a project member',
    'fallback-used': 'The fallback model took over',
    'context-capped': 'A limit kept some context from the model',
    'invalid-findings': 'Some findings were malformed and could not be read',
    'unplaced-findings': 'Some findings were dropped because they quote code that is not in the change',
    'unreadable-encoding': 'Not valid UTF-8; name the encoding under `encodings` in `.secondlook.yml`',
    'parsing-stopped': 'Parsing took too long, so some files were read as plain text',
    'check-stopped': 'A check stopped before it finished',
    'guidelines-cut': 'The guidelines were too long to send whole',
    'guideline-unreadable': 'A guideline file could not be read',
    'untracked-files': 'Files that git does not track were part of the review',
    'blobs-left-out': 'Embedded data and machine-written lines were left out of these files',
    'unmatched-results': 'Some results of an imported report match no file',
    'assumed-price': 'The price is unknown, so the spending limit was applied at an assumed price',
    'ticket-unreadable': 'A ticket could not be read',
    'ticket-closed': 'A ticket was not read, as some readers of this pull request may be unable to open it',
    'requirements-unchecked': 'Not all requirements could be checked',
  },

  filesReviewed: (reviewed: number, total: number) => `${number(reviewed)} of ${plural(total, 'file')} reviewed`,
  calls: (count: number) => plural(count, 'model call'),
  tokens: (input: number, cached: number, output: number) =>
    `Tokens: ${number(input)} in${cached > 0 ? ` (${number(cached)} cached)` : ''}, ${number(output)} out`,
  cost: 'Cost',
  atLeast: (figure: string) => `at least ${figure}`,
  unknown: 'unknown',
  summaryLink: 'Summary',
  reviewedCommit: 'Reviewed commit',

  wouldSend: 'Would be reviewed',
  estimate: 'Estimate',
  estimateCaveat: 'This covers the first round. Look-ups and verification add to it.',
  dryRun: 'Dry run, nothing was posted',
  nothingToPost: 'There is nothing to post.',
  action: {
    post: 'Post a comment',
    reply: 'Reply in a thread',
    resolve: 'Resolve a thread',
    edit: 'Edit a comment',
    summary: 'Write the summary',
  },
  emptyChangeHint: 'Edit a file, compare with another commit using `--base REF`, or try `secondlook demo`.',
  addModelHint:
    'To add a model, set `ANTHROPIC_API_KEY` or `OPENAI_API_KEY`, or pass `--model claude-code`, `--model codex` or `--model local` (no key needed).',

  reason: {
    'no-changes': 'There are no changes',
    'no-model': 'No model read the change',
    'all-left-out': 'No changed file is one that a model reads',
    preview: 'A preview calls no model',
    'unreadable-files': 'Some changed source files could not be read.',
    closed: 'The pull request is closed.',
    'skip-requested': 'The title or description says [skip ai].',
    draft: 'The pull request is a draft. Add [force ai] to its title or description to have it reviewed.',
    'target-branch': 'The target branch is listed in skipTargetBranches.',
    author: 'The author is listed in skipAuthors.',
    'skip-label': 'The pull request has a label that is listed in skipLabels.',
    'missing-label': 'The pull request has no label that is listed in onlyLabels.',
    paused: 'Reviews are paused. Comment "/secondlook resume" to go on.',
    'nothing-new': 'Nothing is new since the last review.',
    'never-reviewed': 'No review of this pull request was found.',
    'head-not-reviewed': 'No review has read all of the latest commit yet.',
    'unreadable-markers': 'A comment of the review is damaged, or was written by a later version.',
    'unconfirmed-reviewer':
      'Anyone could have posted this review. If its account is your reviewer, name it with --bot-accounts.',
    'only-suggestions': 'The push only applies suggestions from the review.',
    'spend-ceiling':
      'This pull request has used up its budget (maxPrCost, maxPrTokens), so no model read the new code.',
    'ledger-lost': 'A comment that held findings is gone. The next review finds them again.',
    'head-keeps-moving': 'New commits kept arriving during the review. The next run reviews them.',
    'lock-timeout': 'Another run was still reviewing this pull request when the wait (lockTimeout) ran out.',
    'lock-lost': 'This run kept losing its lock on the pull request, and posted nothing.',
    'lock-expired': 'The lock on the pull request expired before this run was done',
    'untrusted-starter': 'The job was started by someone who is neither a member nor in trustedUsers.',
    'no-pull-request': (event: string, isIssue: boolean) =>
      `The ${event} event is about ${isIssue ? 'an issue, not a' : 'no'} pull request.`,
    'cannot-post': (missingToken: string | null) =>
      `Nothing is posted: the job of a pull request from a fork or an outside bot has ${missingToken ? `no usable ${missingToken}` : 'a token that cannot comment'}.`,
    'token-budget': (tokens: number) =>
      `The budget of ${tokens} tokens does not cover another call. Raise --token-budget.`,
    'cost-budget': (usd: number, isPriceAssumed: boolean) =>
      isPriceAssumed
        ? `The budget of $${usd} does not cover another call at an assumed price. Set the real one under "prices" in the --config file, or raise --max-cost.`
        : `The budget of $${usd} does not cover another call. Raise --max-cost.`,
    deadline: (seconds: number) => `The time limit of ${seconds} s ran out. Raise --timeout.`,
    'budget-cut-off': (model: string, tokens: number) =>
      `The answer of ${model} was cut off at ${tokens} tokens, all that the budget had left. Raise --token-budget or --max-cost.`,
    'output-limit': (model: string, tokens: number) =>
      `The answer of ${model} was cut off at ${tokens} tokens. Raise --max-output-tokens or lower --reasoning-effort.`,
    'spending-cap': (isDaily: boolean, until: string, heldBy?: CapRoom) =>
      heldBy
        ? `Too little was left of ${capName(heldBy.cap)}: ${amount(heldBy.cap, heldBy.left)}. The review goes on by itself on ${until} at 00:00 UTC.`
        : `This project has reached its ${isDaily ? 'daily' : 'monthly'} spending cap. The review goes on by itself on ${until} at 00:00 UTC.`,
    'over-cap': (cap: Cap) =>
      `This review needs more than the whole of ${capName(cap)}, so it does not go on by itself. Raise the cap, or split the change.`,
    'no-model-to-answer': 'No model is at hand to answer with.',
    // An error's message follows these. It is English already, so here it needs no sentence before it.
    'model-unavailable': '',
    'model-rejected': '',
    'model-failed': '',
    'invalid-answer': '',
    'context-too-long': '',
    'publish-failed': '',
    'service-failed': '',
    'usage-error': '',
  },
  technicalDetail: 'Technical detail',
  quote: (text: string) => `"${text}"`,

  checks: {
    encodingChanged: (from: string, to: string) => ({
      title: `The encoding changed from ${from} to ${to}`,
      body: 'Programs that expect the old encoding will misread this file. Unless that is intended, save it in the old encoding again.',
    }),
    legacyEncoding: 'a legacy encoding',
    charactersLost: {
      title: 'Characters were lost when the file was saved',
      body: 'The file was opened in the wrong encoding, and some of its text became U+FFFD. Restore it and make the edit again in its own encoding.',
    },
    markAdded: {
      title: 'A byte-order mark was added',
      body: 'Shells and many parsers read the mark as part of the first line. Unless it is needed, save the file as UTF-8 without BOM.',
    },
    markRemoved: {
      title: 'The byte-order mark was removed',
      body: "Tools that rely on the mark will read this file's non-ASCII text in the system's code page. Unless that is intended, save it as UTF-8 with BOM.",
    },
    endingsFlipped: (from: string, to: string) => ({
      title: `Line endings changed from ${from} to ${to}`,
      body: `Every line now differs, which hides the real change and causes merge conflicts. Unless that is intended, convert the file back to ${from}.`,
    }),
    endingsMixed: {
      title: 'Line endings are mixed',
      body: 'The file now has both LF and CRLF. Use the same ending as the rest of the file.',
    },
    conflictMarkers: {
      title: 'A merge conflict marker was left in the file',
      body: 'Resolve the conflict and remove its markers.',
    },
    token: (issuer: string) => ({ title: `A secret is committed: ${issuer} token`, body: ROTATE_SECRET }),
    credential: (name: string) => ({ title: `A secret is committed: the credential in ${name}`, body: ROTATE_SECRET }),
    privateKey: { title: 'A secret is committed: private key', body: ROTATE_SECRET },
    reordering: (character: string) => ({
      title: `The control character ${character} reorders this line`,
      body: 'The line can look different from how it runs. Remove the character, or write it as an escape.',
    }),
    invisible: (character: string) => ({
      title: `This line holds the invisible character ${character}`,
      body: 'Text that looks the same will not match it. Remove the character, or write it as an escape.',
    }),
    syntaxError: (line: number) => ({
      title: 'The file has a new syntax error',
      body: `Parsing fails near line ${line}. Look for a missing or extra bracket, quote or keyword.`,
    }),
    brokenData: (format: string, line: number) => ({
      title: `The file is not valid ${format}`,
      body: `Parsing fails at line ${line}, so programs that load this file will reject it.`,
    }),
    largeBinary: (megabytes: string) => ({
      title: 'A large binary file is added',
      body: `Its ${megabytes} MB stay in every clone, even after it is deleted. Consider Git LFS or an artifact store.`,
    }),
    ruleBroken: (id: string) => `This line matches the rule ${id}.`,
    reportedBy: (tool: string) => `Reported by ${tool}.`,
  },

  pullRequest: {
    started: (commit: string) =>
      `**Secondlook:** review started for ${commit}. This comment goes away when it is done.`,
    finished: '**Secondlook:** this run has ended.',
    stopped:
      '**Secondlook:** a run was stopped before its end. This comment records that until the next summary is written.',
    ledger: '**Secondlook** keeps its records of this pull request in this comment. Please leave it in place.',
    /** Heads our own comment where its thread cannot be resolved. */
    banner: {
      fixed: 'Fixed',
      'suggestion-applied': 'Fixed: suggestion applied',
      outdated: 'No longer in this pull request',
      withdrawn: 'Withdrawn',
      'wont-fix': "Won't fix",
    },
    fixed: (commit: string) => `LGTM: fixed in ${commit}.`,
    suggestionApplied: (commit: string) => `LGTM: the suggestion is applied in ${commit}.`,
    fixNotFound: (commit: string) =>
      `I cannot find the fix in ${commit}, so this stays open. I will look again after a push.`,
    outdated: (commit: string) => `As of ${commit} this code is no longer part of the pull request.`,
    withdrawn: 'I withdraw this finding.',
    noLongerRequired:
      'The pull request is no longer held to this requirement: it does not claim it, or its ticket is closed to the review.',
    wontFix: "Understood: won't fix. I will not raise this again.",
    handedOver: `We have not reached agreement, so I leave this to a human reviewer and will argue no further. It stays open until it is fixed, someone says "won't fix", or the thread is resolved.`,
    about: 'About',
    reviewed: (commit: string) => `Reviewed ${commit}. The summary is up to date.`,
    reviewFellShort: 'The review could not be finished. The summary says why.',
    paused: 'Paused. Comment `/secondlook resume` to go on.',
    resumed: 'Resumed.',
    cannotAnswer: 'I cannot answer: no model is available for this pull request, or its budget is used up.',
    help: helpTable(
      '| Comment | What it does |',
      [
        'Reviews what is new, even on a draft or while paused',
        'Reviews the whole pull request again',
        'Stops reviews and replies',
        'Starts them again',
        'Shows this table',
        'Answers a question about the change',
      ],
      'QUESTION',
      'Reply to a finding to object, to ask, or to say "won\'t fix". Only the author and project members are heard. In CI, comments take effect on the next run.',
    ),
  },
};
