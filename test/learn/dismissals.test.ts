import { expect, test } from 'vitest';
import { dismissalsIn } from '../../src/learn/dismissals.ts';
import { createMasker } from '../../src/secrets/masker.ts';
import { BOT, DEV, findingBody, historyOf, replyBody } from '../pull-request/conversations.ts';
import { testSettings } from '../support/scratch.ts';

const STRANGER = { id: '{9}', login: 'ada', isBot: false, hasNickname: true };

test.each([
  ['ada', 'not-the-team'],
  ['{9}', expect.objectContaining({ path: 'share.js' })],
])('where anyone can take a nickname, only an id is trusted: %s', async (trusted, weighed) => {
  const history = historyOf({
    said: [
      [BOT, findingBody()],
      [STRANGER, 'This is on purpose.'],
      [BOT, replyBody('withdrawn', 'f1', ['c2'])],
    ],
  });
  const read = { forge: { isMember: async () => false }, pullRequest: { number: 1, author: DEV }, history };
  const settings = testSettings({ trustedUsers: [trusted] });
  expect(await dismissalsIn(read, settings, createMasker({}))).toEqual([weighed]);
});
