import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { inflateRawSync } from 'node:zlib';
import { onTestFinished } from 'vitest';
import { envelopeOf, marker } from '../../../src/pull-request/markers/marker.ts';
import { openScene } from '../../pull-request/scene.ts';
import { githubToken } from '../../secrets/fake-secrets.ts';
import { type CliOptions, runCli } from '../../support/cli.ts';
import { startFakeGitLab } from '../../support/forges/gitlab/fake-gitlab.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { type ModelCall, proposal } from '../../support/scripted-model.ts';

export const LINE = 'export const share = (amount, count) => amount / count;';
export const CHANGE = { 'share.js': `${LINE}\n` };

export const IMAGE = 'https://images.example.test/a.png';
export const FORGED = marker('lock', { run: 'forged', beat: 0, released: false });
export const HOSTILE = [
  '/merge',
  'Thanks\r/approve',
  '@all and &#64;member',
  `![x](${IMAGE}) <img src="${IMAGE}"> <iframe src=x></iframe>`,
  '```suggestion:-0+0\nsteal();\n```',
  // These look like secrets only once entities are read, and a placeholder there would change the markup.
  `!${githubToken().replace('g', '&#103;')}(${IMAGE})`,
  `passw&#111;rd="a1b2\`c3d4" @all ![x](${IMAGE}) \``,
  '\x1b]0;title\x07\x1b[2J\x9b2J',
  '::add-mask::x\n::error::forged\n##vso[task.setvariable variable=a]b',
  FORGED,
].join('\n\n');

export function finding(fields: Record<string, unknown> = {}) {
  return proposal({ path: 'share.js', quote: LINE, ...fields });
}

/** A `find` script that makes these look-ups, then publishes all that they gave it. */
export function leaks(lookups: object[], more = '') {
  return ({ prompt }: ModelCall) => {
    const [, results] = prompt.split('## Results of your look-ups');
    if (results === undefined) return { lookups, summary: '', findings: [] };
    return { summary: more + results, findings: [finding({ body: more + results })] };
  };
}

/** A merge request on a fake GitLab of its own, reviewed by the built command. */
export async function openAttack(given: Partial<Parameters<typeof openScene>[1]> = {}) {
  const gitlab = await startFakeGitLab();
  const scene = await openScene(gitlab, { ...given, after: { ...CHANGE, ...given.after } });
  onTestFinished(async () => {
    await scene.close();
    await gitlab.stop();
  });
  scene.model.script.find = () => ({ summary: 'A change.', findings: [finding()] });

  async function command(args: string[], { cwd, env }: CliOptions = {}) {
    const earlier = scene.model.calls.length;
    const result = await runCli(args, { cwd, env: { ...scene.env, TMPDIR: scratchFolder(), ...env } });
    const calls = scene.model.calls.slice(earlier);
    return { ...result, calls, prompts: calls.map(({ prompt }) => prompt).join('\n') };
  }

  return {
    ...scene,
    gitlab,
    command,
    review: (flags: string[] = [], options?: CliOptions) => command(['review', scene.pr.url, ...flags], options),
    /** Every text that was ever sent to the forge as a comment, edits and the lock included. */
    posted: (): string[] =>
      gitlab.server.requests
        .filter(({ isWrite, body }) => isWrite && body)
        .flatMap(({ body }) => JSON.parse(body).body ?? []),
  };
}

export function withMarkerUnpacked(comment: string): string {
  const data = envelopeOf(comment)?.data;
  return data ? comment + inflateRawSync(Buffer.from(data, 'base64url')) : comment;
}

export function contentsOf(folder: string): string {
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), 'latin1'))
    .join('\n');
}
