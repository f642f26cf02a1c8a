import { test } from 'vitest';
import { briefAReviewer } from '../pull-request/briefing.ts';
import { LANGUAGES, liveAPullRequest } from '../pull-request/life.ts';
import { startGitea } from '../support/forges/gitea/real-gitea.ts';

test.each(LANGUAGES.map((language, index) => [language, index === 1 ? 'sha256' : 'sha1'] as const))(
  'the life of a pull request on a real Gitea, in %s, with %s ids',
  (language, objectFormat) => liveAPullRequest(() => startGitea(objectFormat), language),
);

test('a reviewer is briefed on a real Gitea', () => briefAReviewer(startGitea));
