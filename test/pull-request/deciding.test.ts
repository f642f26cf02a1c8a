import { describe, expect, test } from 'vitest';
import { parseCommand, saysWontFix } from '../../src/pull-request/commands.ts';
import { decide } from '../../src/pull-request/decide.ts';
import { closingsDue } from '../../src/pull-request/ledger.ts';
import { readHistory } from '../../src/pull-request/markers/history.ts';
import { withMarker } from '../../src/pull-request/markers/marker.ts';
import { testSettings } from '../support/scratch.ts';
import { AT, BOT, conversationOf, DEV, findingBody, historyOf, replyBody } from './conversations.ts';

const DEFAULTS = testSettings();
const SUMMARY = withMarker('This change adds a way to share a bill.', '[//]: # (secondlook:v1:summary:)');

function decisionFor(pullRequest = {}, settings = {}, ...threads: Parameters<typeof historyOf>) {
  const open = { state: 'open', title: 'Share', description: '', targetBranch: 'main', author: DEV, head: AT.head };
  const state = {
    pullRequest: { ...open, labels: [], ...pullRequest },
    access: { capabilities: { labels: true } },
    settings: { ...DEFAULTS, ...settings },
    history: historyOf(...threads),
    conversation: conversationOf(...threads),
    accounts: { self: BOT, botAccounts: [] },
    trusted: new Set([DEV.id, BOT.id, '3']),
  };
  return decide(state, false);
}

describe('whether to run', () => {
  test.each([
    [{ title: 'Share [SKIP AI]' }, {}, 'skip-requested'],
    [{ description: 'Text\r\n\\[skip ai\\]', title: '[force ai]' }, {}, 'skip-requested'],
    [{ description: '<!-- Add [skip ai] to skip the review -->' }, {}, null],
    [{ description: '<!-- [skip ai] -->' }, {}, 'skip-requested'],
    [{ isDraft: true }, {}, 'draft'],
    [{ title: 'WIP share' }, {}, 'draft'],
    [{ title: '[wip] Share' }, {}, 'draft'],
    [{ title: 'WIP: Share [force ai]' }, {}, null],
    [{ title: 'Wipe the cache' }, {}, null],
    [{ title: 'Draft orders can be shared' }, {}, null],
    [{ targetBranch: 'release/1.2' }, { skipTargetBranches: ['release/*'] }, 'target-branch'],
    [{ targetBranch: 'feature/main' }, { skipTargetBranches: ['main'] }, null],
    [{}, { skipAuthors: ['@DEV'] }, 'author'],
    [{}, { skipAuthors: ['de'] }, null],
    [{ author: null }, { skipAuthors: ['dev'] }, null],
    [{ state: 'merged' }, {}, 'closed'],
  ])('%j with %j is held by %s', (pullRequest, settings, hold) => {
    expect(decisionFor(pullRequest, settings)).toMatchObject({ hold, isIdle: hold !== null });
  });

  test('a command to review lifts a hold, but not on a closed pull request', () => {
    const asked = { anchor: null, said: [[DEV, '/secondlook review full']] };
    expect(decisionFor({ isDraft: true }, {}, asked)).toMatchObject({ hold: null, isFull: true });
    expect(decisionFor({ state: 'closed' }, {}, asked)).toMatchObject({ hold: 'closed', isIdle: true });
  });
});

test.each([
  ['/secondlook review', 'review'],
  ['Thanks.\r\n/Secondlook  Review Full.\r\n', 'review-full'],
  ['／secondlook\u3000pause', 'pause'],
  ['/secondlook', 'help'],
  ['/secondlook\nWhy is this safe?', 'question'],
  ['/secondlook review the locking, is it safe?', 'question'],
  ['> /secondlook pause', null],
  ['Type `/secondlook pause` to stop it', null],
  ['```\n/secondlook pause\n```', null],
  ['```\n/secondlook pause', null],
  ['<!--\n/secondlook pause\n-->', null],
  ['/secondlooks pause', null],
])('%j is the command %s', (body, command) => expect(parseCommand(body)).toBe(command));

test.each([
  ['Won’t fix.', true],
  ['wontfix', true],
  ['対応しません。', true],
  ['Не буду исправлять, это временно', true],
  ["Won't fix this break the tests?", false],
  ["Your suggestion won't fix it.", false],
  ["Won't fix the crash, because the value is null", false],
])('%j plainly says "won\'t fix": %s', (body, expected) => expect(saysWontFix(body)).toBe(expected));

describe('whom to answer', () => {
  const requests = (...threads) => decisionFor({}, {}, ...threads).requests.map(({ comment }) => comment.id);
  const general = (...said) => ({ anchor: null, said });

  test('never ourselves, a bot, a deleted account, an outsider or another Secondlook', () => {
    const command = '/secondlook help';
    const otherBot = { id: '3', login: 'renovate', isBot: true };
    const outsider = { id: '4', login: 'outsider', isBot: false };
    const said = [
      [BOT, command],
      [otherBot, command],
      [null, command],
      [outsider, command],
      [DEV, replyBody('answered', null, [], command)],
    ];
    expect(requests(general(...said), general([DEV, command]))).toEqual(['c6']);
  });

  test('with a personal token, our account is also a person', () => {
    const conversation = conversationOf({
      said: [
        [DEV, findingBody()],
        [DEV, 'Is that so?'],
      ],
    });
    expect(readHistory(conversation, { self: DEV, botAccounts: [] }).remarks).toMatchObject([{ finding: 'f1' }]);
  });

  test('an answer that the forge lists as a thread of its own still counts', () => {
    expect(requests(general([DEV, '/secondlook why?']), general([BOT, replyBody('answered', null, ['c1'])]))).toEqual(
      [],
    );
  });

  test('where the summary has no thread, quoting it, linking it or calling us is a reply, and other talk is not', () => {
    const said = [
      '> This change adds a way to share a bill.\n\nDoes it?',
      'See https://forge.test/1#c1',
      '@bot, why?',
      '> a bill\nOK',
      'Ship it',
    ];
    expect(requests(general([BOT, SUMMARY]), ...said.map((body) => general([DEV, body])))).toEqual(['c2', 'c3', 'c4']);
  });

  test('after three answers in one thread, only commands are answered', () => {
    const exchanges = [2, 4, 6].flatMap((id) => [
      [DEV, 'And?'],
      [BOT, replyBody('answered', null, [`c${id}`])],
    ]);
    expect(requests(general([BOT, SUMMARY], ...exchanges, [DEV, 'And?'], [DEV, '/secondlook and?']))).toEqual(['c9']);
  });
});

describe('where comments on one line merge into one thread', () => {
  const first = [BOT, findingBody()];
  const second = (flags = {}) => [BOT, findingBody({ id: 'f2', title: 'Rounds down' }, flags)];

  test('a reply belongs to the finding that it names, else to the latest open one', () => {
    const meant = (...said) => historyOf({ said: [first, second(), ...said] }).remarks.at(-1).finding;
    expect(meant([DEV, 'No.'])).toBe('f2');
    expect(meant([DEV, '> Divides by zero\n\nNo.'])).toBe('f1');
    expect(meant([BOT, replyBody('fixed', 'f2')], [DEV, 'No.'])).toBe('f1');
    expect(meant([BOT, replyBody('wont-fix', 'f2')], [DEV, "Won't fix, agreed."])).toBe('f2');
  });

  test('settling one finding does not resolve the thread over the other, nor a thread that a person began', () => {
    const fixed = [BOT, replyBody('fixed', 'f1')];
    const due = (...said) => closingsDue(historyOf({ said }).findings).map(({ mayResolve }) => mayResolve);
    expect([due(first, fixed), due(first, second(), fixed), due([DEV, 'Hm.'], first, fixed)]).toEqual([
      [true],
      [false],
      [false],
    ]);
  });

  test('a new finding that lands in a resolved thread is open', () => {
    const { findings } = historyOf({
      status: 'resolved',
      resolvedBy: DEV,
      said: [first, second({ besideResolved: true })],
    });
    expect(findings.map(({ state }) => state)).toEqual(['resolved', 'open']);
  });
});

test.each([
  ['resolved', BOT, 'open'],
  ['resolved', null, 'open'],
  ['resolved', DEV, 'resolved'],
  ['wont-fix', null, 'wont-fix'],
])('a thread that we posted resolved, now %s by %j, is %s', (status, resolvedBy, state) => {
  const said = [[BOT, findingBody({}, { postedResolved: true })]];
  expect(historyOf({ status, resolvedBy, said }).findings[0].state).toBe(state);
});
