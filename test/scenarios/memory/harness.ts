import { afterAll, beforeEach } from 'vitest';
import type { Report } from '../../../src/core/report.ts';
import { runCli } from '../../support/cli.ts';
import { type Files, TestRepository } from '../../support/repository.ts';
import { scratchFolder } from '../../support/scratch.ts';
import { confirmAll, type ModelCall, proposal, startScriptedModel } from '../../support/scripted-model.ts';

export const DEFECT = '  return total / count;';
export const MENDED = '  return count === 0 ? 0 : total / count;';
export const SLIP = '  // retruns the sum';

const PADDING = Array.from({ length: 12 }, (_, index) => `export const step${index} = ${index};\n`).join('');

/** A module with room above and below its one function. */
export function source(name: string, body: string, { above = '', below = '' } = {}): string {
  return `${above}${PADDING}\nexport function ${name}(total, count) {\n${body}\n}\n\n${PADDING.replaceAll('step', 'last')}${below}`;
}

/** The added lines that a finder's prompt shows, with their files. */
function addedLines(prompt: string) {
  let path = '';
  return prompt.split('\n').flatMap((row) => {
    path = /^(\S+\.js) \(\w+/.exec(row)?.[1] ?? path;
    const [, line, text] = /^ *(\d+) ?\+ ?(.*)$/.exec(row) ?? [];
    return line ? [{ path, line: Number(line), text }] : [];
  });
}

/** Reports each defect and slip that it is shown as added, in new words every time, as a real model would. */
function findDefects({ prompt }: ModelCall) {
  const findings = addedLines(prompt).flatMap(({ path, line, text }) => {
    const place = { path, startLine: line, endLine: line };
    const title = `Divides by zero, take ${++takes}`;
    if (text.trim() === DEFECT.trim()) return [proposal({ ...place, title, quote: DEFECT, suggestion: MENDED })];
    const note = { title: 'Misspelt comment', severity: 'info', category: 'comment' };
    return text.trim() === SLIP.trim() ? [proposal({ ...place, ...note, quote: SLIP })] : [];
  });
  return { summary: 'Adds a mean.', findings };
}

let takes = 0;

export const model = await startScriptedModel();
afterAll(() => model.close());
beforeEach(() => {
  model.script = { find: findDefects, verify: () => confirmAll() };
});

/** A repository on branch `feature`, with one cache folder for all its runs. */
export class Project extends TestRepository {
  readonly cache = scratchFolder();

  constructor(change: Files = { 'a.js': source('mean', DEFECT) }) {
    super({ 'a.js': source('mean', '  return 0;'), 'b.js': source('ratio', '  return 1;') });
    this.git('checkout', '--quiet', '-b', 'feature');
    this.commit(change);
  }

  get env() {
    return { ...model.env, SECONDLOOK_CACHE_DIR: this.cache };
  }

  /** Runs the built command, and tells which calls the model got. */
  async run(...args: string[]) {
    model.calls.length = 0;
    const result = await runCli(args, { cwd: this.path, env: this.env });
    const read = model.calls.filter(({ task }) => task === 'find').flatMap(({ prompt }) => addedLines(prompt));
    return { ...result, tasks: model.calls.map(({ task }) => task), read: [...new Set(read.map(({ path }) => path))] };
  }

  async review(...args: string[]) {
    const result = await this.run('review', '--format', 'json', ...args);
    if (result.stdout === '') throw new Error(result.stderr);
    const report: Report = JSON.parse(result.stdout);
    const open = report.findings.map(({ path, startLine, status }) => `${path}:${startLine} ${status}`).sort();
    return { ...result, report, open, settled: (report.settled ?? []).map(({ path, state }) => `${path} ${state}`) };
  }
}
