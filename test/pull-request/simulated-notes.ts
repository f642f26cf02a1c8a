import { expect } from 'vitest';
import type { Report } from '../../src/core/report.ts';
import { notesOf } from '../../src/report/digest.ts';
import { type ModelCall, proposal } from '../support/scripted-model.ts';
import { lines, type Scene } from './scene.ts';

interface SimulatedNote {
  readonly path: string;
  /** How often its line was edited without mending it. */
  edits: number;
  /** `tested` mends it in another file. */
  state: 'untidy' | 'tidy' | 'tested' | 'declined';
}

const titleOf = (number: number) => `Note ${number}.`;
const numberIn = (text: string) => Number(/Note (\d+)\./.exec(text)[1]);

/** The notes of a simulated pull request: their code, what the model says of them, and what must hold for them. */
export class SimulatedNotes {
  readonly #all = new Map<number, SimulatedNote>();
  /** Notes that a finished run has reported. */
  readonly #reported = new Set<number>();
  readonly #scene: Scene;

  constructor(scene: Scene) {
    this.#scene = scene;
  }

  add(path: string) {
    this.#all.set(this.#all.size + 1, { path, edits: 0, state: 'untidy' });
  }

  pick(choice: number): SimulatedNote | undefined {
    const standing = this.#standing();
    return this.#all.get(standing[choice % standing.length]);
  }

  /** Declines one of the notes that the summary lists. */
  async decline(choice: number) {
    const listed = (await this.stored()).filter((number) => this.#standing().includes(number));
    const number = listed[choice % listed.length];
    if (!number) return;
    this.#all.get(number).state = 'declined';
    await this.#scene.pr.comment('dev', `/secondlook won't fix: ${titleOf(number)}`);
  }

  code(path: string): string[] {
    return [...this.#all]
      .filter(([, note]) => note.path === path)
      .flatMap(([number, { state, edits }]) => [
        `export function helper${number}() {`,
        `  return ${state === 'tidy' ? 'tidy' : 'untidy'}(${number}, ${edits});`,
        '}',
        ...['', '', '', ''],
      ]);
  }

  tests(): string {
    const tested = [...this.#all].filter(([, { state }]) => state === 'tested');
    return lines(tested.map(([number]) => `assert(helper${number}());`));
  }

  proposals({ prompt }: ModelCall) {
    return [...prompt.matchAll(/^\d+ \+( {2}return untidy\((\d+), \d+\);)/gm)].flatMap(([, quote, number]) => {
      const { path, state } = this.#all.get(Number(number));
      const title = titleOf(Number(number));
      const isKnown = prompt
        .split('\n')
        .some((line) => /our note \((open|dismissed)/.test(line) && line.endsWith(title));
      return state === 'tested' || isKnown ? [] : [proposal({ path, quote, title, severity: 'info' })];
    });
  }

  check({ prompt }: ModelCall) {
    const notes = [...prompt.matchAll(/is="note (\d+)">\n.*Note (\d+)\./g)].map(([, id, number]) => {
      const fix = new RegExp(`\\+ *(return tidy\\(${number}, \\d+\\);|assert\\(helper${number}\\(\\)\\);)`).exec(
        prompt,
      );
      return { id: Number(id), mended: fix !== null, evidence: fix?.[1] };
    });
    return { notes };
  }

  async stored(): Promise<number[]> {
    const { notes } = await this.#scene.history();
    return (notes?.kept ?? []).filter(({ state }) => !state).map(({ finding }) => numberIn(finding.title));
  }

  reported(): number[] {
    return [...this.#reported];
  }

  /** A known note that nobody mended or declined is in every later report, once. */
  expectNoneLost(report: Report, known: readonly number[]) {
    const listed = notesOf(report).map(({ title }) => numberIn(title));
    expect(listed).toEqual([...new Set(listed)]);
    expect(listed).toEqual(expect.arrayContaining(this.#standing().filter((number) => known.includes(number))));
    for (const number of listed) this.#reported.add(number);
  }

  /** Once a run has gone well, the report and the summary list exactly the notes that stand, at today's lines. */
  async expectSettled(report: Report) {
    const titles = this.#standing().map(titleOf).toSorted();
    const listed = notesOf(report);
    expect(listed.map(({ title }) => title).toSorted()).toEqual(titles);
    for (const { path, startLine, title } of listed) {
      const line = this.#scene.clone.git('show', `feature:${path}`).split('\n')[startLine - 1];
      expect(line).toContain(`untidy(${numberIn(title)},`);
    }
    const summary = await this.#scene.summary();
    expect((summary.match(/Note \d+\./g) ?? []).toSorted()).toEqual(titles);
    expect(Number(/^## .* (\d+) notes?$/m.exec(summary)?.[1] ?? 0)).toBe(titles.length);
  }

  #standing(): number[] {
    return [...this.#all].flatMap(([number, { state }]) => (state === 'untidy' ? number : []));
  }
}
