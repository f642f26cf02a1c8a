import { expect, test } from 'vitest';
import { createMasker } from '../../src/secrets/masker.ts';
import { unclearThreads } from '../../src/stats/classify.ts';
import { BOT, DEV, findingBody, historyOf } from '../pull-request/conversations.ts';
import { testSettings } from '../support/scratch.ts';

const STRANGER = { id: '{9}', login: 'ada', isBot: false, hasNickname: true };

test.each([
  ['ada', 0],
  ['{9}', 1],
])('where anyone can take a nickname, only an id is heard: %s', async (trusted, count) => {
  const history = historyOf({
    said: [
      [BOT, findingBody()],
      [STRANGER, 'This is wrong.'],
    ],
  });
  const read = { forge: { isMember: async () => false }, pullRequest: { author: DEV }, history };
  const record = { threads: [{ id: 'f1', fate: 'open' }] };
  const settings = testSettings({ trustedUsers: [trusted] });
  expect(await unclearThreads(read, record, settings, createMasker({}))).toHaveLength(count);
});
