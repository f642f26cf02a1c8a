import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll } from 'vitest';
import { readLayers } from '../../src/config/load.ts';
import { evaluate } from '../../src/eval/evaluate.ts';
import { cleanEnvironment, scratchFolder, testScope } from '../support/scratch.ts';
import { type Script, startScriptedModel } from '../support/scripted-model.ts';

export function fileWith(name: string, content: unknown): string {
  const path = join(scratchFolder(), name);
  writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content));
  return path;
}

/** A judge that goes by each comment's title. */
export const judgeBy =
  (byTitle: Record<string, object>) =>
  ({ prompt }) => ({
    judgements: [...prompt.matchAll(/^Title: (.*)$/gm)].map(([, title], index) => ({
      id: index + 1,
      explanation: 'Traced.',
      knownDefects: [],
      isTrue: false,
      worthFixing: false,
      serious: false,
      ...byTitle[title],
    })),
  });

export async function evaluator() {
  const model = await startScriptedModel();
  afterAll(() => model.close());
  return async (
    cases: object[],
    script: Script,
    options = {},
    settings = {},
    env: Record<string, string> = model.env,
  ) => {
    model.script = script;
    model.calls.length = 0;
    const scope = testScope({ env: cleanEnvironment(env) });
    const layers = await readLayers({ depth: 'quick', ...settings }, scope);
    const report = await evaluate({ cases: fileWith('cases.json', cases), jobs: 2, ...options }, layers, scope);
    const prompts = (task: string) => model.calls.filter((call) => call.task === task).map((call) => call.prompt);
    return { report, first: report.configurations[0], finds: prompts('find'), judged: prompts('other') };
  };
}
