import { readdirSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { SHARE, useGitLab } from '../../pull-request/gitlab-scenes.ts';
import { finds, markerKind, type Scene } from '../../pull-request/scene.ts';
import { startCli } from '../../support/cli.ts';
import { scratchFolder } from '../../support/scratch.ts';

const gitlab = useGitLab();

/** Holds the next `find` call until `release`; `reached` settles once it has arrived. */
function holdModel(scene: Scene) {
  const gate = { reached: null as Promise<void>, release: () => {} };
  gate.reached = new Promise((arrive) => {
    scene.model.script.find = async (call) => {
      scene.model.script.find = finds([SHARE]);
      await new Promise<void>((resolve) => {
        gate.release = resolve;
        arrive();
      });
      return finds([SHARE])(call);
    };
  });
  return gate;
}

const kinds = async (scene: Scene) => (await scene.comments()).map(({ body }) => markerKind(body));

test('runs that start together yield one review, and the others end as skipped with its findings', async () => {
  const scene = await gitlab.open();
  const reports = await Promise.all([scene.run(), scene.run(), scene.run()]);
  expect(reports.map(({ outcome }) => outcome).toSorted()).toEqual(['complete', 'skipped', 'skipped']);
  expect(reports.map(({ findings }) => findings.length)).toEqual([1, 1, 1]);
  expect(scene.model.calls).toHaveLength(2);
  expect(await kinds(scene)).toEqual(['summary', 'finding']);
});

test('the holder renews its lock, and a waiter that runs out of time fails without a write', async () => {
  const scene = await gitlab.open();
  const gate = holdModel(scene);
  const holder = scene.run({ lockTiming: { pollMs: 10, renewMs: 20, expiryMs: 120_000 } });
  await gate.reached;
  for (let step = 0; step < 2; step++) {
    gitlab.forge().server.clock.advance(70_000);
    const [{ body }] = await scene.comments('lock');
    await vi.waitFor(async () => expect((await scene.comments('lock'))[0].body).not.toBe(body), 90_000);
  }
  const waiter = await scene.run({ settings: { lockTimeout: 0.05 } });
  expect(waiter).toMatchObject({ outcome: 'failed', reason: expect.stringContaining('lockTimeout'), calls: [] });
  expect(await kinds(scene)).toEqual(['lock']);
  gate.release();
  expect((await holder).outcome).toBe('complete');
});

test('a holder that has lost its lock publishes nothing but what it spent', async () => {
  const scene = await gitlab.open();
  const gate = holdModel(scene);
  const stalled = scene.run();
  await gate.reached;
  gitlab.forge().server.clock.advance(121_000);
  expect((await scene.run()).outcome).toBe('complete');
  gate.release();
  expect(await stalled).toMatchObject({ outcome: 'skipped', findings: [{ status: 'open' }] });
  expect(await kinds(scene)).toEqual(['summary', 'finding', 'lock']);
  expect((await scene.run()).calls).toEqual([]);
  expect(await kinds(scene)).toEqual(['summary', 'finding']);
  expect(await scene.summary()).toContain(`${scene.model.calls.length} model calls`);
});

test('a lock that cannot be deleted is marked as ended, and holds nobody up', async () => {
  const scene = await gitlab.open();
  gitlab.forge().server.fail({ match: /^DELETE /, status: 409 });
  await scene.run();
  expect((await scene.comments('lock'))[0].body).toContain('has ended');
  expect((await scene.run({ full: true, settings: { lockTimeout: 0 } })).outcome).toBe('complete');
});

test('SIGTERM frees the lock and removes temporary files; after SIGKILL the lock expires by the clock of the forge', async () => {
  const scene = await gitlab.open();
  const interrupted = async (signal: NodeJS.Signals) => {
    const gate = holdModel(scene);
    const temporary = scratchFolder();
    const { child, done } = startCli(['review', scene.pr.url], { env: { ...scene.env, TMPDIR: temporary } });
    await Promise.race([gate.reached, done.then(({ stderr }) => Promise.reject(new Error(stderr)))]);
    expect((await scene.comments('lock')).at(-1).body).toContain('review started');
    child.kill(signal);
    await done;
    return readdirSync(temporary).filter((name) => name !== 'node-compile-cache');
  };
  expect(await interrupted('SIGTERM')).toEqual([]);
  expect(await scene.comments()).toMatchObject([{ body: expect.stringContaining('was stopped') }]);

  await interrupted('SIGKILL');
  expect((await scene.run({ settings: { lockTimeout: 0 } })).outcome).toBe('failed');
  gitlab.forge().server.clock.advance(121_000);
  expect((await scene.run({ settings: { lockTimeout: 0 } })).outcome).toBe('complete');
  expect(await kinds(scene)).toEqual(['summary', 'finding']);
  // The call of the killed run is the one that nobody can know of.
  expect(await scene.summary()).toContain(`at least ${scene.model.calls.length - 1} model calls`);
});
