import { expect, test } from 'vitest';
import type { Contract } from './contract.ts';
import { APP_LINES, ODD_PATH, text } from './contract-fixture.ts';

const PLACES = [
  ['an added line', 'src/app.txt', 'new', 11],
  ['a removed line', 'src/app.txt', 'old', 40],
  ['an unchanged line above the change', 'src/app.txt', 'new', 8],
  ['an unchanged line whose number moved', 'src/app.txt', 'new', 13],
  ['a new file', 'src/new.txt', 'new', 1],
  ['a deleted file', 'src/gone.txt', 'old', 2],
  ['an added line of a renamed file', 'src/after.txt', 'new', 5],
  ['a removed line of a renamed file', 'src/after.txt', 'old', 5],
  ['an oddly named file', ODD_PATH, 'new', 2],
] as const;

export function threadContract(c: Contract): void {
  test('land on added, removed and unchanged lines of changed, new, deleted, renamed and oddly named files', async () => {
    const { forge, people, post, threads } = await c.open();
    const results = await post(...PLACES.map(([what, path, side, line]) => c.draft(path, side, line, line, what)));
    expect(results).toEqual(PLACES.map(() => ({ kind: 'posted' })));

    const expected = Object.fromEntries(PLACES.map(([what, path, side, line]) => [what, { path, side, line }]));
    const seen = (await people.threads()).filter(({ path }) => path !== null);
    expect(
      Object.fromEntries(seen.map(({ comments, path, side, line }) => [comments[0].body, { path, side, line }])),
    ).toEqual(expected);
    const read = await threads();
    expect(Object.fromEntries(read.map(({ comments, anchor }) => [comments[0].body, anchor]))).toEqual(expected);
    expect(read.map(({ status }) => status)).toEqual(PLACES.map(() => 'open'));
    expect((await forge.engagement([])).reviews.filter(({ approved }) => approved)).toEqual([]);
  });

  test('span their lines where the forge has ranges, and else sit on the last', async () => {
    const { forge, people, post } = await c.open();
    const { ranges } = (await forge.access()).capabilities;
    const drafts = [
      c.draft('src/app.txt', 'new', 9, 11),
      c.draft('src/app.txt', 'new', 10, 13),
      c.draft('src/app.txt', 'old', 40, 41),
      c.draft('src/new.txt', 'new', 1, 5),
      c.draft('src/gone.txt', 'old', 1, 3),
    ];
    expect(await post(...drafts)).toEqual(drafts.map(() => ({ kind: 'posted' })));
    const seen = await people.threads();
    for (const { body, startLine, endLine, side } of drafts) {
      const thread = seen.find(({ comments }) => comments[0].body === body);
      expect(thread).toMatchObject({ side, line: endLine, ...(ranges && { startLine }) });
    }
  });

  test('reach an unchanged line outside the hunks where the forge allows it', async ({ skip }) => {
    if (!(await c.shared.forge.access()).capabilities.linesOutsideHunks) skip();
    const { people, post } = await c.open();
    await post(c.draft('src/app.txt', 'new', 2), c.draft('src/app.txt', 'new', 25), c.draft('src/app.txt', 'new', 59));
    expect((await people.threads()).map(({ line }) => line)).toEqual([2, 25, 59]);
  });

  test('one that is refused does not lose the others', async () => {
    const { post, threads } = await c.open();
    const drafts = [
      c.draft('src/app.txt', 'new', 10),
      c.draft('src/app.txt', 'new', 999),
      c.draft('src/new.txt', 'new', 2),
    ];
    expect(await post(...drafts)).toEqual([
      { kind: 'posted' },
      { kind: 'refused', reason: expect.stringMatching(/\w/) },
      { kind: 'posted' },
    ]);
    expect((await threads()).map(({ comments }) => comments[0].body).sort()).toEqual([drafts[0].body, drafts[2].body]);
  });

  test('no drafts post nothing', async () => {
    expect(await c.shared.post()).toEqual([]);
    expect(await c.shared.people.threads()).toEqual([]);
  });

  test('a one-click suggestion replaces exactly its lines', async ({ skip }) => {
    const { suggestionFence } = (await c.shared.forge.access()).capabilities;
    if (suggestionFence(1) === null || !c.shared.people.suggestedContent) skip();
    const { people, post } = await c.open();
    const cases = [
      { from: 10, to: 10, lines: ['  one', 'two'] },
      { from: 11, to: 11, lines: ['\tafter a wide character'] },
      { from: 9, to: 12, lines: ['/close', '```'] },
    ].filter(({ from, to }) => suggestionFence(to - from + 1) !== null);
    for (const { from, to, lines } of cases) {
      const body = `Try this:\n\n\`\`\`\`${suggestionFence(to - from + 1)}\n${lines.join('\n')}\n\`\`\`\``;
      await post(c.draft('src/app.txt', 'new', from, to, body));
      const thread = (await people.threads()).find(({ comments }) => comments[0].body === body);
      expect(await people.suggestedContent(thread.id)).toBe(
        text(APP_LINES.toSpliced(from - 1, to - from + 1, ...lines)),
      );
    }
  });

  test('outlive a push that rewrites their line, and still take a reply', async () => {
    const { post, reply, threads, push } = await c.open();
    await post(c.draft('src/app.txt', 'new', 10));
    const [before] = await threads();
    await push({ 'src/app.txt': text(['on top', ...APP_LINES.toSpliced(9, 1, 'rewritten')]) });
    const [after] = await threads();
    expect(after).toMatchObject({
      id: before.id,
      anchor: { path: 'src/app.txt' },
      comments: [{ id: before.comments[0].id }],
    });
    await reply([after, 'Fixed']);
    expect(await threads()).toMatchObject([
      { id: before.id, comments: [{}, { body: expect.stringContaining('Fixed') }] },
    ]);
  });
}
