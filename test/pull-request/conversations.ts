import type { Finding } from '../../src/core/finding.ts';
import type { Conversation, Thread } from '../../src/forges/forge.ts';
import { readHistory } from '../../src/pull-request/markers/history.ts';
import { marker, withMarker } from '../../src/pull-request/markers/marker.ts';

export const BOT = { id: '1', login: 'bot', isBot: true };
export const DEV = { id: '2', login: 'dev', isBot: false };
export const AT = { base: 'a'.repeat(40), head: 'b'.repeat(40) };

export function aFinding(fields: Partial<Finding> = {}): Finding {
  return {
    id: 'f1',
    path: 'share.js',
    side: 'new',
    startLine: 2,
    endLine: 2,
    severity: 'major',
    category: 'bug',
    title: 'Divides by zero',
    body: 'An empty cart gives NaN.',
    confidence: 92,
    suggestion: null,
    sources: ['compatible:scripted'],
    quote: '  return amount / count;',
    rule: null,
    alsoAt: [],
    ...fields,
  };
}

export function findingBody(fields: Partial<Finding> = {}, flags = {}): string {
  const payload = { finding: aFinding(fields), at: AT, knownLines: null, postedResolved: false, besideResolved: false };
  return withMarker(aFinding(fields).title, marker('finding', { ...payload, ...flags }));
}

export function replyBody(outcome: string, finding: string | null, answers: string[] = [], text = 'A reply.'): string {
  return withMarker(text, marker('reply', { finding, answers, outcome, cause: null, head: AT.head }));
}

type Said = [author: typeof BOT | null, body: string];

/** Comments get the ids `c1`, `c2`, … in the order given, a second apart. */
export function conversationOf(...threads: Array<Partial<Thread> & { said: Said[] }>): Conversation {
  let count = 0;
  return {
    now: new Date(1e6),
    threads: threads.map(({ said, ...fields }, index) => ({
      id: `t${index + 1}`,
      anchor: { path: 'share.js', side: 'new', line: 2 },
      status: 'open',
      resolvedBy: null,
      comments: said.map(([author, body]) => {
        const [id, createdAt] = [`c${++count}`, new Date(count * 1000)];
        const url = `https://forge.test/1#${id}`;
        return { id, threadId: `t${index + 1}`, author, body, url, createdAt, updatedAt: createdAt, isInternal: false };
      }),
      ...fields,
    })),
  };
}

export function historyOf(...threads: Parameters<typeof conversationOf>) {
  return readHistory(conversationOf(...threads), { self: BOT, botAccounts: [] });
}
