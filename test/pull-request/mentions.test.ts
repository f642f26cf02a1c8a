import { expect, test } from 'vitest';
import type { Accounts } from '../../src/pull-request/accounts.ts';
import { readHistory } from '../../src/pull-request/markers/history.ts';
import { marker, withMarker } from '../../src/pull-request/markers/marker.ts';
import { NO_TOTALS } from '../../src/pull-request/spending.ts';
import { BOT, conversationOf, DEV, findingBody, historyOf, replyBody } from './conversations.ts';

const general = (...said) => ({ anchor: null, said });

function commandOf(body: string, accounts: Partial<Accounts> = {}, ...earlier) {
  const conversation = conversationOf(...earlier, general([DEV, body]));
  return readHistory(conversation, { self: BOT, botAccounts: [], ...accounts }).remarks.at(-1).command;
}

test.each([
  ['@bot review', 'review'],
  ['@BOT, review full.', 'review-full'],
  ['**@bot** please review', 'review'],
  ['Fixed them all. @bot review please', 'review'],
  ['One moment.\n@bot: pause', 'pause'],
  ['@bot', 'help'],
  ['@bot explain the cache', 'question'],
  ['hey @bot, why is this rounded?', 'question'],
  ['@member @bot is this safe?', 'question'],
  ['What do you think, @bot?', 'question'],
  ['Is this safe @bot?', 'question'],
  ['Is this safe? @bot', 'question'],
  ['@botさん、なぜですか？', 'question'],
  ['Привет, @bot, зачем это?', 'question'],
  ['@bot thanks, but why?', 'question'],
])('%j is the command %s', (body, command) => {
  expect(commandOf(body)).toBe(command);
});

test.each([
  'cc @bot',
  'Is this safe? cc: @member @bot',
  '@member @bot',
  'thanks @bot',
  'Thanks, @bot! Shall we merge?',
  'Thanks! @bot',
  '@bot thank you!',
  'I did what @bot said.',
  'Why did @bot flag this?',
  'Do you agree with @bot?',
  "@bot's review is done, right?",
  '> @bot review',
  '`@bot review`',
  'Type this. `@bot review`',
  'She wrote "Done. @bot review" twice',
  '```\n@bot review\n```',
  'Try:\n\n    @bot review',
  '<!-- @bot review -->',
  '\\@bot review',
  '@bot2 review',
  '@bot-staging review',
  '@bot\\_old review',
  '@bot.smith review',
  '@bot/core is which version?',
  'Did you write, ops@bot?',
  'Is it https://social.test/@bot?',
])('%j is no command', (body) => {
  expect(commandOf(body)).toBeNull();
});

test.each([
  ['@<A1B2-C3>', '@<a1b2-c3> review'],
  ['@{557058:f0-1}', '@{557058:f0-1} review'],
  ['@"bot@corp"', '@"bot@corp" review'],
  ['@app[bot] @app', '@app[bot] review'],
  ['@app[bot] @app', '@app review'],
  ['@project_1_bot_x', '@project\\_1\\_bot\\_x review'],
])('where the forge writes %s, %j is a command and the login is not', (spellings, body) => {
  const mentionsOf = () => spellings.split(' ');
  expect([body, '@bot review'].map((each) => commandOf(each, { mentionsOf }))).toEqual(['review', null]);
});

test("an ordinary account is ours by its name or by botAccounts, and a person's is not", () => {
  const user = (login: string) => ({ id: '9', login, isBot: false });
  const asks = (login: string, botAccounts: string[] = [], ...earlier) =>
    commandOf(`@${login} review`, { self: user(login), botAccounts }, ...earlier) !== null;
  expect(['bot', 'ci-bot', 'ReviewBot', 'secondlook2', 'ai_reviewer'].filter((login) => !asks(login))).toEqual([]);
  expect(['maintainer', 'talbot', 'botond'].filter((login) => asks(login))).toEqual([]);
  expect(asks('automation', ['automation'])).toBe(true);
  expect(asks('maintainer', ['maintainer'], general([user('maintainer'), 'I will look at this.']))).toBe(false);
});

test('a reader with another token sees the mentions of an account in botAccounts', () => {
  const reader = { self: { id: '9', login: 'maintainer', isBot: false }, botAccounts: ['bot'] };
  expect(commandOf('@bot pause', reader, { said: [[BOT, findingBody()]] })).toBe('pause');
});

test('a mention declines a finding in its thread', () => {
  const remark = (body: string) =>
    historyOf({
      said: [
        [BOT, findingBody()],
        [DEV, body],
      ],
    }).remarks[0];
  expect(remark("@bot, won't fix")).toMatchObject({ finding: 'f1', isWontFix: true });
  expect(remark("@member won't fix").isWontFix).toBe(false);
});

test('mentions that an earlier release passed over stay unanswered, also once its summary is rewritten', () => {
  const summary = (fields = {}) => {
    const ledger = { findings: [], notes: [], passed: [] };
    const last = { revision: '', outcome: 'complete', shown: '' } as const;
    const payload = { reviewed: null, last, overview: '', ledger, verdicts: [], totals: NO_TOTALS, ...fields };
    return general([BOT, withMarker('Summary', marker('summary', payload))]);
  };
  const asked = general([DEV, '@bot why?']);
  const answered = general([BOT, replyBody('answered', null, ['c1'])]);
  const commands = ({ remarks }) => remarks.map(({ command }) => command);

  const upgraded = historyOf(asked, asked, answered, summary(), asked);
  expect(commands(upgraded)).toEqual(['question', null, 'question']);
  const rewritten = summary({ mentionsSince: upgraded.mentionsSince.toISOString() });
  expect(commands(historyOf(asked, asked, answered, general([DEV, 'Hm.']), asked, rewritten))).toEqual([
    'question',
    null,
    null,
    'question',
  ]);
  const daysLater = { ...conversationOf(summary(), asked), now: new Date(2 * 86_400_000) };
  expect(commands(readHistory(daysLater, { self: BOT, botAccounts: [] }))).toEqual([null]);
});
