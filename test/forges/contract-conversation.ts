import { expect, test } from 'vitest';
import type { Contract } from './contract.ts';
import { numbered } from './contract-fixture.ts';

const MORE_THAN_A_PAGE = 105;

export function conversationContract(c: Contract): void {
  test('a comment is posted as the bot, edited in place and deleted, twice without harm', async () => {
    const { forge, people, threads } = await c.open();
    const body = '## Итог 日本語 😀\n\n`a < b` & "c"\n\n[//]: # (marker)';
    const start = Date.now();
    const posted = await forge.postComment(body);
    const { self } = await forge.access();
    expect(posted).toMatchObject({ body, author: { id: self.id }, isInternal: false });
    expect(posted.url).toMatch(/^https?:\/\//);

    const conversation = await forge.conversation();
    expect(conversation.threads).toMatchObject([
      { anchor: null, comments: [{ id: posted.id, body, author: { id: self.id } }] },
    ]);
    expect(conversation.threads[0].comments[0].threadId).toBe(conversation.threads[0].id);
    const elapsed = Date.now() - start;
    expect(Math.abs(conversation.now.getTime() - posted.createdAt.getTime())).toBeLessThan(elapsed + 60_000);

    await forge.editComment(posted, 'Edited');
    await forge.editComment(posted, 'Edited again');
    expect(await people.threads()).toMatchObject([{ path: null, comments: [{ author: 'bot', body: 'Edited again' }] }]);
    await forge.deleteComment(posted);
    await forge.deleteComment(posted);
    expect(await threads()).toEqual([]);
  });

  test('a comment of the greatest length is stored whole', async () => {
    const { forge, threads } = await c.open();
    const body = '語'.repeat((await forge.access()).capabilities.maxCommentLength);
    await forge.postComment(body);
    expect((await threads())[0].comments[0].body === body).toBe(true);
  });

  test("replies keep their order and authors, and a person's resolving shows", async () => {
    const { forge, people, post, reply, threads } = await c.open();
    await post(c.draft('src/app.txt', 'new', 10, 10, 'Finding'));
    const [{ id }] = await people.threads();
    await people.reply('dev', id, 'Objection');
    await reply([(await threads())[0], 'Answer']);
    await people.reply('member', id, 'Agreed');
    await forge.editComment((await threads())[0].comments[0], 'Finding, edited');
    await people.resolve('dev', id);

    const [thread, ...others] = await threads();
    const { self } = await forge.access();
    expect(others).toEqual([]);
    expect(thread.status).toBe('resolved');
    expect([undefined, 'dev']).toContain(thread.resolvedBy?.login);
    expect(thread.comments).toMatchObject([
      { author: { id: self.id }, body: 'Finding, edited', threadId: thread.id },
      { author: { login: 'dev' }, body: 'Objection', threadId: thread.id },
      { author: { id: self.id }, body: expect.stringMatching(/Answer$/), threadId: thread.id },
      { author: { login: 'member' }, body: 'Agreed', threadId: thread.id },
    ]);
    expect(new Set(thread.comments.map((comment) => comment.id)).size).toBe(4);
  });

  test('resolving says whether it worked, and can be repeated', async () => {
    const { forge, people, post, threads } = await c.open();
    await post(c.draft('src/app.txt', 'new', 10));
    const [thread] = await threads();
    expect([await forge.resolve(thread), await forge.resolve(thread)]).toEqual([c.can.resolve, c.can.resolve]);
    expect(await people.threads()).toMatchObject([{ resolved: c.can.resolve }]);
    expect(await threads()).toMatchObject([{ status: c.can.resolve ? 'resolved' : 'open' }]);
    await forge.deleteComment(thread.comments[0]);
    expect(await threads()).toEqual([]);
  });

  test("people's comments are listed, can be answered, and tell members from outsiders", async () => {
    const { forge, people, reply, threads } = await c.open();
    await people.comment('member', 'A question');
    await people.comment('outsider', 'On a line', { path: 'src/app.txt', line: 11 });
    const listed = await threads();
    expect(listed).toMatchObject([
      { anchor: null, comments: [{ author: { login: 'member' }, body: 'A question' }] },
      { anchor: { path: 'src/app.txt', side: 'new', line: 11 }, comments: [{ author: { login: 'outsider' } }] },
    ]);
    const memberships = await Promise.all(listed.map(({ comments }) => forge.isMember(comments[0].author)));
    expect(memberships).toEqual(c.can.tellMembers ? [true, false] : [null, null]);

    await reply([listed[0], 'An answer']);
    const ours = (await people.threads()).flatMap(({ comments }) => comments).filter(({ author }) => author === 'bot');
    expect(ours).toMatchObject([{ body: expect.stringMatching(/An answer$/) }]);
  });

  test('several replies each reach their thread, with no raw URL, and none reopens a resolved one', async () => {
    const { people, post, reply, threads } = await c.open();
    await post(c.draft('src/app.txt', 'new', 10), c.draft('src/app.txt', 'old', 40));
    await people.comment('dev', 'A question');
    const before = await threads();
    await people.resolve('dev', (await people.threads())[0].id);
    const results = await reply([before[2], 'General'], [before[1], 'Second'], [before[0], 'First']);
    expect(results).toEqual(Array(3).fill({ kind: 'posted' }));

    const after = await threads();
    const text = (body: string) => body.replace(/^↪ \[Asked\]\(http\S+\)\n\n/, '');
    expect(after.map(({ comments }) => text(comments.at(-1).body)).filter((body) => body !== 'A question')).toEqual([
      'First',
      'Second',
      'General',
    ]);
    expect(after.slice(0, 2).map(({ id, status }) => [id, status])).toEqual([
      [before[0].id, 'resolved'],
      [before[1].id, 'open'],
    ]);
    expect(await reply()).toEqual([]);
  });

  test('a reply that is refused does not lose the others', async ({ skip }) => {
    if (!c.can.refuseBlankReply) skip();
    const { post, reply, threads } = await c.open();
    await post(...[9, 10, 11].map((line) => c.draft('src/app.txt', 'new', line)));
    const [first, second, third] = await threads();
    const results = await reply([first, 'Kept'], [second, ''], [third, 'Kept too']);
    expect(results.map(({ kind }) => kind)).toEqual(['posted', 'refused', 'posted']);
    expect((await threads()).map(({ comments }) => comments.length)).toEqual([2, 1, 2]);
  });

  test('more comments than fit a page are all read, oldest first', async () => {
    const { people, threads } = await c.open();
    const bodies = numbered('Comment', MORE_THAN_A_PAGE);
    for (const body of bodies) await people.comment('dev', body);
    expect((await threads()).map(({ comments }) => comments[0].body)).toEqual(bodies);
  });

  test('engagement holds approvals, and reactions where the forge has them', async () => {
    const { forge, people, post, threads } = await c.open();
    await post(c.draft('src/app.txt', 'new', 10));
    await people.approve('member');
    const [comment] = (await threads())[0].comments;
    const { reviews, reactions } = await forge.engagement([comment]);
    expect(reviews.filter(({ approved }) => approved)).toMatchObject([
      { author: { login: 'member' }, at: expect.any(Date) },
    ]);
    if (reactions === null) return;
    const [{ comments }] = await people.threads();
    await people.react('dev', comments[0].id, 'up');
    await people.react('member', comments[0].id, 'up');
    expect((await forge.engagement([comment])).reactions.get(comment.id)).toEqual({ up: 2, down: 0 });
  });
}
