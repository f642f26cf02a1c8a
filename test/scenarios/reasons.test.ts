import { describe, expect, test } from 'vitest';
import type { Reason } from '../../src/core/reason.ts';
import type { Outcome, Report } from '../../src/core/report.ts';
import { ENGLISH } from '../../src/i18n/en.ts';
import { messagesFor } from '../../src/i18n/messages.ts';
import { joinReasons, reasonText, runEnding } from '../../src/i18n/reasons.ts';
import { formatReport } from '../../src/report/format-report.ts';
import { renderSummary } from '../../src/report/summary-comment.ts';
import { useGitLab } from '../pull-request/gitlab-scenes.ts';
import { HOSTILE, liveParts, report, target } from '../report/samples.ts';
import { cartRepository, reviewer } from '../review/harness.ts';
import { runCli } from '../support/cli.ts';

const LANGUAGES = ['ja', 'ru'];
const OUTCOMES: Outcome[] = ['complete', 'skipped', 'checks-only', 'partial', 'failed'];
const DETAIL = 'The server said no';
const PLAIN = { colour: false, columns: 100 };

/** Each reason with parameters, and the English that scripts know it by. */
const WITH_PARAMETERS: Array<[Reason, string]> = [
  [
    { code: 'token-budget', tokens: 5000 },
    'The budget of 5000 tokens does not cover another call. Raise --token-budget.',
  ],
  [
    { code: 'cost-budget', usd: 0.5, isPriceAssumed: false },
    'The budget of $0.5 does not cover another call. Raise --max-cost.',
  ],
  [
    { code: 'cost-budget', usd: 2, isPriceAssumed: true },
    'The budget of $2 does not cover another call at an assumed price. Set the real one under "prices" in the --config file, or raise --max-cost.',
  ],
  [{ code: 'deadline', seconds: 1200 }, 'The time limit of 1200 s ran out. Raise --timeout.'],
  [
    { code: 'budget-cut-off', model: 'm', tokens: 1024 },
    'The answer of m was cut off at 1024 tokens, all that the budget had left. Raise --token-budget or --max-cost.',
  ],
  [
    { code: 'output-limit', model: 'm', tokens: 1024 },
    'The answer of m was cut off at 1024 tokens. Raise --max-output-tokens or lower --reasoning-effort.',
  ],
  [
    { code: 'spending-cap', period: 'day', until: '2027-01-02' },
    'This project has reached its daily spending cap. The review goes on by itself on 2027-01-02 at 00:00 UTC.',
  ],
  [
    { code: 'spending-cap', period: 'month', until: '2027-02-01' },
    'This project has reached its monthly spending cap. The review goes on by itself on 2027-02-01 at 00:00 UTC.',
  ],
  [
    {
      code: 'spending-cap',
      period: 'day',
      until: '2027-01-02',
      heldBy: {
        cap: { scope: 'project', period: 'day', unit: 'costUsd', limit: 0.2, name: '--max-daily-cost' },
        left: 0.2 - 0.18,
      },
    },
    "Too little was left of this project's daily spending cap ($0.20, set by --max-daily-cost): $0.02. The review goes on by itself on 2027-01-02 at 00:00 UTC.",
  ],
  [
    {
      code: 'over-cap',
      cap: { scope: 'service', period: 'month', unit: 'tokens', limit: 3000, name: '--max-total-monthly-tokens' },
    },
    "This review needs more than the whole of the service's monthly spending cap (3,000 tokens, set by --max-total-monthly-tokens), so it does not go on by itself. Raise the cap, or split the change.",
  ],
  [
    { code: 'no-pull-request', event: 'issue_comment', isIssue: true },
    'The issue_comment event is about an issue, not a pull request.',
  ],
  [
    { code: 'no-pull-request', event: 'merge_group', isIssue: false },
    'The merge_group event is about no pull request.',
  ],
  [
    { code: 'cannot-post', missingToken: null },
    'Nothing is posted: the job of a pull request from a fork or an outside bot has a token that cannot comment.',
  ],
  [
    { code: 'cannot-post', missingToken: 'GITHUB_TOKEN' },
    'Nothing is posted: the job of a pull request from a fork or an outside bot has no usable GITHUB_TOKEN.',
  ],
  [{ code: 'no-model-to-answer', detail: DETAIL }, `No model is at hand to answer with. ${DETAIL}`],
];

/** The codes without parameters come from the table, so a new one is tested unasked. An empty phrase is a failure's. */
const REASONS = [
  ...WITH_PARAMETERS.map(([reason]) => reason),
  ...Object.entries(ENGLISH.reason)
    .filter(([code]) => !WITH_PARAMETERS.some(([reason]) => reason.code === code))
    .map(([code, phrase]) => (phrase === '' ? { code, detail: DETAIL } : { code }) as Reason),
];

/** Two English words in a row, outside quotes, code, options and the phrases that people type. */
function english(text: string): string[] {
  const ours = text.replace(/`[^`]*`|「[^」]*」|«[^»]*»|--[a-z-]+|\\?\[(?:skip|force) ai\\?\]/g, '·');
  return ours.match(/[A-Za-z]{2,},? [a-z]{2,}\b/g) ?? [];
}

/** All that people read of a report, in every format. */
async function texts(shown: Report): Promise<string[]> {
  const [sarif] = JSON.parse(await formatReport(shown, 'sarif', PLAIN)).runs;
  return [
    renderSummary(shown, target({ language: shown.language }), null),
    await formatReport(shown, 'markdown', PLAIN),
    await formatReport(shown, 'terminal', PLAIN),
    ...sarif.invocations[0].toolExecutionNotifications.map(({ message }) => message.text),
    ...JSON.parse(await formatReport(shown, 'codequality', PLAIN)).map(({ description }) => description),
  ];
}

function ended(outcome: Outcome, reasons: Reason[], language: string, fields: Partial<Report> = {}): Report {
  return report({ summary: '', language, ...runEnding(outcome, reasons, language), ...fields });
}

test.each(WITH_PARAMETERS)('%j keeps its English', (reason, text) => {
  expect(reasonText(reason)).toBe(text);
});

test('the JSON report has the reasons of a pull request in its language, and the others in English', () => {
  expect(runEnding('partial', [{ code: 'no-model' }, { code: 'unreadable-files' }], 'ru').reason).toBe(
    'No model read the change · Часть изменённых исходных файлов не удалось прочитать.',
  );
  expect(runEnding('failed', [{ code: 'service-failed', detail: DETAIL }], 'ja').reason).toBe(DETAIL);
});

describe.each(LANGUAGES)('in %s', (language) => {
  const words = messagesFor(language);

  test.each(REASONS)('%j shows no English of ours, under any outcome', async (reason) => {
    const opinion = { model: 'm', summary: '', error: joinReasons([reason], 'en'), reasons: [reason] };
    for (const outcome of OUTCOMES) {
      const shown = ended(outcome, outcome === 'complete' ? [] : [reason], language, { opinions: [opinion, opinion] });
      expect((await texts(shown)).flatMap(english)).toEqual([]);
    }
    expect(reasonText(reason, language)).toMatch(/[\p{scx=Hiragana}\p{scx=Cyrillic}]/u);
    expect(reasonText(reason, language)).not.toMatch(/undefined|NaN/);
  });

  test('a failure has our sentence first, then its details as quotes', async () => {
    const reasons = [DETAIL, 'HTTP 503'].map((detail): Reason => ({ code: 'model-unavailable', detail }));
    const [summary, , terminal] = await texts(ended('failed', reasons, language));
    const [sentence, label] = [words.reason['model-unavailable'], words.technicalDetail];
    expect(summary).toContain(`> ${sentence}\n>\n> ${label}: \`${DETAIL}\`\n>\n> ${label}: \`HTTP 503\`\n`);
    expect(terminal).toContain(`  ${sentence}\n  ${label}: ${words.quote(DETAIL)}\n`);
  });

  test('a detail does nothing on a forge', () => {
    const reasons: Reason[] = [{ code: 'service-failed', detail: HOSTILE }];
    expect(liveParts(renderSummary(ended('failed', reasons, language), target({ language }), null))).toEqual([]);
  });

  test('a report that an older release stored shows its text', async () => {
    const stored = ended('failed', [], language, { reason: DETAIL, reasons: undefined });
    for (const text of await texts(stored)) expect(text).toContain(DETAIL);
  });
});

const review = await reviewer();
const gitlab = useGitLab();

describe.each(LANGUAGES)('a real run in %s', (language) => {
  const refuse = { find: () => new Response(DETAIL, { status: 401 }) };

  test.each([
    ['no-changes', {}, { base: 'HEAD' }],
    ['no-model', {}, { model: ['none'] }],
    ['preview', {}, { preview: true }],
    ['token-budget', {}, { tokenBudget: 1000 }],
    ['model-rejected', refuse, {}],
    ['invalid-answer', { find: () => '{"findings": 7}' }, {}],
  ])('ends with %s', async (code, script, options) => {
    const { report: ran } = await review(cartRepository(), script, { language, ...options });
    expect(ran.reasons).toMatchObject([{ code }]);
    expect((await texts(ran)).flatMap(english)).toEqual([]);
  });

  test('tells a pull request of a spending cap and of a failure, and skips a listed branch', async () => {
    const scene = await gitlab.open({}, { language });
    const refusal: Reason = { code: 'spending-cap', period: 'day', until: '2027-01-02' };
    expect(await scene.run({ refusal })).toMatchObject({ outcome: 'failed', reason: reasonText(refusal) });
    expect(await scene.summary()).toContain(reasonText(refusal, language));
    expect(english(await scene.summary())).toEqual([]);

    scene.model.script = refuse;
    expect((await scene.run()).reasons).toMatchObject([{ code: 'model-rejected' }]);
    expect(await scene.summary()).toContain(DETAIL);
    expect(english(await scene.summary())).toEqual([]);

    const held = await scene.run({ settings: { skipTargetBranches: ['main'] } });
    expect(held.reasons).toEqual([{ code: 'target-branch' }]);
    expect((await texts(held)).flatMap(english)).toEqual([]);
  });

  test('the command says why it skips a draft', async () => {
    const { pr, env } = await gitlab.open({ title: 'Draft: Share a bill' });
    const { stdout } = await runCli(['review', pr.url, '--language', language], { env });
    expect(stdout).toContain(messagesFor(language).reason.draft);
    expect(english(stdout)).toEqual([]);
  });
});
