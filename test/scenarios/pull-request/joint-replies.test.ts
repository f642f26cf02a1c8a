import { afterAll, expect, onTestFinished, test } from 'vitest';
import { defects, units } from '../../pull-request/numbered-defects.ts';
import { finds, followUp, openScene } from '../../pull-request/scene.ts';
import { startFakeGitHub } from '../../support/forges/github/fake-github.ts';

const github = await startFakeGitHub();
afterAll(github.stop);

/** Two findings on GitHub, each with a question that waits for its answer. */
async function questioned() {
  const scene = await openScene(github, { after: { 'a.js': units(2) } });
  onTestFinished(async () => {
    github.server.clearFaults();
    await scene.close();
    expect(github.violations.splice(0)).toEqual([]);
  });
  scene.model.script.find = finds(defects(2));
  scene.model.script['follow-up'] = () => followUp('answered', 'Because.');
  await scene.run();
  for (const { title } of defects(2)) await scene.pr.reply('dev', (await scene.thread(title)).id, 'Why?');
  return scene;
}

test("a run's answers make one review, and one outside the diff links to its question by name", async () => {
  const scene = await questioned();
  scene.model.script.answer = () => ({ reasoning: '', reply: 'Nothing.' });
  await scene.pr.comment('member', '/secondlook what else?');
  const { reviews } = github.instance.repositories.at(-1).pulls[0];
  const before = reviews.length;
  expect((await scene.run()).outcome).not.toBe('partial');
  expect(reviews.length - before).toBe(1);
  expect((await scene.comments('reply')).map(({ body }) => body.split('\n')[0])).toEqual([
    'Because.',
    'Because.',
    expect.stringMatching(/^↪ \[member\]\(http\S+#issuecomment-\d+\)$/),
  ]);
});

const STEPS = {
  opening: /^POST .*\/reviews$/,
  adding: ({ body }) => body.includes('addPullRequestReviewThreadReply'),
  submitting: /\/events$/,
};

test.each(Object.keys(STEPS).flatMap((step) => ['before', 'after'].map((when) => [step, when])))(
  'each answer arrives once though %s the review fails %s it is stored',
  async (step, when) => {
    const scene = await questioned();
    github.server.fail({ match: STEPS[step], when, status: 502 });
    const from = github.server.requests.length;
    expect((await scene.run()).outcome).not.toBe('partial');
    expect(github.server.requests.slice(from).filter(({ status }) => status === 502)).toHaveLength(1);
    const answered = (await scene.comments('reply')).map(({ thread }) => thread.line);
    expect(answered).toEqual([2, 11]);
  },
);
