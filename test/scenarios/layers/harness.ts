import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { openScene } from '../../pull-request/scene.ts';
import { type CliOptions, runCli } from '../../support/cli.ts';
import type { FakeForge } from '../../support/forges/fake-server.ts';
import { startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';
import type { TestForge } from '../../support/forges/test-forge.ts';
import type { Files } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';

interface Company {
  /** The files of the project that holds shared settings. */
  policy?: Files;
  /** In these and in the operator's file, `POLICY` and `PROJECT` stand for the two projects' paths. */
  before: Files;
  after: Files;
  operator?: string;
}

/** A forge with a project of shared settings and one with a pull request, and the built command with `--config`. */
export async function openCompany<Server extends TestForge = FakeForge>(
  company: Company,
  start: () => Promise<Server> = startFakeGitLab,
) {
  const forge = await start();
  const policy = await forge.createProject(company.policy ?? { 'README.md': 'Policy.\n' });
  const filled = (files: Files): Files =>
    Object.fromEntries(
      Object.entries(files).map(([path, text]) => [
        path,
        typeof text === 'string' ? text.replaceAll('POLICY', policy.address.project) : text,
      ]),
    );
  const scene = await openScene(forge, { before: filled(company.before), after: filled(company.after) });
  onTestFinished(async () => {
    await scene.close();
    await forge.stop();
  });
  const config = join(scratchFolder(), 'operator.yml');
  const operator = company.operator ?? 'allowExtends: POLICY';
  writeFileSync(
    config,
    operator.replaceAll('POLICY', policy.address.project).replaceAll('PROJECT', scene.pr.address.project),
  );

  async function command(args: string[], { cwd, env }: CliOptions = {}) {
    const earlier = scene.model.calls.length;
    const result = await runCli([...args, '--config', config], { cwd, env: { ...scene.env, ...env } });
    const calls = scene.model.calls.slice(earlier);
    return { ...result, calls, prompts: calls.map(({ prompt }) => prompt).join('\n') };
  }

  async function json(args: string[], options?: CliOptions) {
    const result = await command([...args, '--format', 'json'], options);
    if (result.stdout === '') throw new Error(result.stderr);
    const report = JSON.parse(result.stdout);
    return { ...result, report, notices: report.notices.map(({ kind, detail }) => `${kind}: ${detail}`) };
  }

  const review = (...flags: string[]) => json(['review', scene.pr.url, '--no-guide', ...flags]);
  return { ...scene, forge, policy, config, command, json, review };
}
