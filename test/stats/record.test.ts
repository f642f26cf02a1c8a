import { expect, test } from 'vitest';
import { readHistory } from '../../src/pull-request/markers/history.ts';
import { hasLaterMarkers, lostState, otherReviewers } from '../../src/stats/data-gaps.ts';
import { toRecord } from '../../src/stats/record.ts';
import { BOT, conversationOf, DEV, findingBody } from '../pull-request/conversations.ts';

const MEMBER = { id: '3', login: 'member', isBot: false };
const OTHER_BOT = { id: '4', login: 'linter', isBot: true };

function read(self: typeof BOT, ...threads: Parameters<typeof conversationOf>) {
  const conversation = conversationOf(...threads);
  const accounts = { self, botAccounts: [] };
  const pullRequest = { number: 1, author: DEV, state: 'open', createdAt: new Date(0) };
  return { pullRequest, conversation, accounts, history: readHistory(conversation, accounts) };
}
const vote = (author: typeof BOT, second: number, approved = false) => ({
  author,
  at: new Date(second * 1000),
  approved,
});
const at = (second: number) => new Date(second * 1000).toISOString();

test("talk with us, and what the author or a bot does, is not a person's review", () => {
  const pull = read(
    BOT,
    {
      said: [
        [BOT, findingBody()],
        [MEMBER, 'Is that so?'],
      ],
    },
    { anchor: null, said: [[MEMBER, '/secondlook review']] },
    {
      anchor: null,
      said: [
        [OTHER_BOT, 'Lint passed'],
        [DEV, 'Ready'],
        [MEMBER, 'Rename this'],
      ],
    },
  );
  const reviews = [vote(BOT, 1), vote(MEMBER, 2), vote(DEV, 3, true), vote(OTHER_BOT, 4, true), vote(MEMBER, 9, true)];
  expect(toRecord('p', pull, { reviews, reactions: null })).toMatchObject({
    humanComments: 1,
    firstHumanReviewAt: at(6),
    approvedAt: at(9),
  });
});

test("a mention that speaks to us is not a person's review either", () => {
  const said = ['Is this safe, @bot?', 'I agree with @bot'].map((body) => ({ anchor: null, said: [[MEMBER, body]] }));
  expect(toRecord('p', read(BOT, ...said), { reviews: [], reactions: null })).toMatchObject({
    humanComments: 1,
    firstHumanReviewAt: at(2),
  });
});

test("with a person's token, their own comments and approval still count", () => {
  const pull = read(MEMBER, { said: [[MEMBER, findingBody()]] }, { anchor: null, said: [[MEMBER, 'Rename this']] });
  expect(toRecord('p', pull, { reviews: [vote(MEMBER, 1), vote(MEMBER, 9, true)], reactions: null })).toMatchObject({
    threads: [{ fate: 'open', reactions: null }],
    humanComments: 1,
    firstHumanReviewAt: at(2),
    approvedAt: at(9),
  });
});

test('a wordless request for changes is a review', () => {
  const record = toRecord('p', read(BOT), { reviews: [vote(MEMBER, 5)], reactions: null });
  expect(record).toMatchObject({ review: 'none', usage: {}, firstHumanReviewAt: at(5), approvedAt: null });
});

test("another account's marker makes no thread, and a pasted copy of ours raises no doubt", () => {
  const pull = read(BOT, {
    said: [
      [BOT, findingBody()],
      [DEV, findingBody()],
      [MEMBER, findingBody({ id: 'f2' })],
    ],
  });
  expect(toRecord('p', pull, { reviews: [], reactions: null }).threads).toHaveLength(1);
  expect(otherReviewers(pull)).toEqual(['member']);
});

test('damaged and later markers are noticed', () => {
  const damaged = read(BOT, { said: [[BOT, findingBody().replace(':finding:', ':finding:x')]] });
  const record = toRecord('p', damaged, { reviews: [], reactions: null });
  expect(record).toMatchObject({ review: 'reviewed', threads: [], usage: null });
  expect(lostState(damaged, record)).toHaveLength(2);
  const later = read(BOT, { said: [[BOT, findingBody().replace(':v1:', ':v2:')]] });
  expect([damaged, later].map(hasLaterMarkers)).toEqual([false, true]);
});
