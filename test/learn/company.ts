import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { parseLessons } from '../../src/context/rules/lessons.ts';
import { finds, followUp, lines, openScene } from '../pull-request/scene.ts';
import { runCli } from '../support/cli.ts';
import type { TestForge } from '../support/forges/test-forge.ts';
import type { Files } from '../support/repository.ts';
import { scratchFolder } from '../support/scratch.ts';
import { type ModelCall, startScriptedModel } from '../support/scripted-model.ts';

export const COMMON = 'Outgoing calls need no time limit: the mesh sets one.';
export const GENERAL = 'Calls between services need no time limit of their own.';

export function isComparison({ schema }: ModelCall): boolean {
  return 'shared' in schema.properties;
}

/** Makes a lesson of each dismissal's reason, and groups the lessons about time limits under `wording`. */
export function teacher(wording = GENERAL) {
  return (call: ModelCall) => {
    if (isComparison(call)) {
      const ids = Array.from(call.prompt.matchAll(/Lesson (\d+), .*\n.*\n.*time limit/g), ([, id]) => Number(id));
      return { shared: [{ ids, lesson: wording }] };
    }
    const reasons = Array.from(call.prompt.matchAll(/Because: (.*)/g), ([, reason]) => reason);
    return { dismissals: reasons.map((lesson, index) => ({ id: index + 1, kind: 'lasting', lesson, paths: [] })) };
  };
}

/** Projects of one owner, an operator's folder with no clone in it, and a model that writes lessons. */
export async function openCompany(forge: TestForge, operatorFiles: Record<string, string> = {}, env = forge.env) {
  const cwd = scratchFolder();
  const write = (name: string, text: string) => writeFileSync(join(cwd, name), text);
  for (const [name, text] of Object.entries({ 'op.yml': '{}', ...operatorFiles })) write(name, text);
  const model = await startScriptedModel({ other: teacher() });
  onTestFinished(() => model.close());

  /** A project in which the team has dismissed a finding in each file, for its reason. */
  async function project(reasons: Record<string, string>, onMain: Files = {}) {
    const defects = Object.keys(reasons).map((path) => ({ path, title: `Risk in ${path}`, quote: `call('${path}');` }));
    const after = Object.fromEntries(defects.map(({ path, quote }) => [path, lines(quote)]));
    const scene = await openScene(forge, { after });
    onTestFinished(() => scene.close());
    scene.model.script = { find: finds(defects), 'follow-up': () => followUp('withdrawn', 'You are right.') };
    await scene.run();
    for (const { path, title } of defects)
      await scene.pr.reply('dev', (await scene.thread(title)).id, `Because: ${reasons[path]}`);
    await scene.run();
    if (Object.keys(onMain).length > 0) await scene.pushUpstream(onMain);
    const name = scene.project.address.project;
    return { ...scene, name, url: scene.project.url, file: `secondlook-lessons/${name}/.secondlook/lessons.md` };
  }

  async function learn(...args: string[]) {
    const earlier = model.calls.length;
    const result = await runCli(['learn', ...args, '--config', 'op.yml'], {
      cwd,
      env: { ...env, ...model.env },
    });
    const calls = model.calls.slice(earlier);
    return { ...result, calls, sent: calls.map(({ prompt }) => prompt).join('\n') };
  }
  const read = (name: string) => (existsSync(join(cwd, name)) ? readFileSync(join(cwd, name), 'utf8') : '');
  const lessons = async (name: string) => (await parseLessons(read(name))).map(({ text }) => text);
  return { cwd, model, project, learn, read, write, lessons };
}

export const COMPANY_FILE = 'secondlook-lessons/company-lessons.md';

/** The whole story on a forge that has no other projects. */
export async function learnFromAnOwner(forge: TestForge, env = forge.env) {
  const inForce = '# Ours\n\n- Logs stay in English.\n';
  const company = await openCompany(forge, { 'op.yml': 'lessons: [lessons.md]', 'lessons.md': inForce }, env);
  const committed = '# By the team\r\n\r\n- Prices are whole cents.\r\n';
  const shop = await company.project(
    { 'till/pay.js': COMMON, 'till/sum.js': 'Prices are whole cents.', 'mail.js': 'Mail is sent twice on purpose.' },
    { '.secondlook/lessons.md': committed },
  );
  const depot = await company.project(
    { 'vans/route.py': COMMON, 'vault/key.py': 'The vault is offline.', 'log.py': 'Logs stay in English.' },
    { '.secondlook.yml': 'language: ja\nneverSend: [vault/]\n' },
  );

  const first = await company.learn(forge.owner.url);
  expect(first, first.stderr).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('in 2 projects: 5 dismissed findings'),
  });
  expect(first.sent).not.toContain('vault');
  expect(first.calls.find(({ prompt }) => prompt.includes('Risk in vans')).prompt).toMatch(
    /in Japanese.*\*\*: Logs stay/s,
  );
  expect(await parseLessons(company.read(COMPANY_FILE))).toMatchObject([
    { text: 'Logs stay in English.' },
    { text: GENERAL, paths: ['*.js', '*.py'], threads: [] },
  ]);
  expect(company.read(COMPANY_FILE)).not.toMatch(new RegExp(`till|vans|http|${shop.name}|${depot.name}`));
  expect(company.read(shop.file).startsWith(committed)).toBe(true);
  expect(await company.lessons(shop.file)).toEqual(['Prices are whole cents.', 'Mail is sent twice on purpose.']);
  expect([company.read(depot.file), company.read('lessons.md')]).toEqual(['', inForce]);

  const written = [company.read(COMPANY_FILE), company.read(shop.file)];
  expect((await company.learn(`${forge.owner.url}/*`)).code).toBe(0);
  expect([company.read(COMPANY_FILE), company.read(shop.file), company.read(depot.file)]).toEqual([...written, '']);
}
