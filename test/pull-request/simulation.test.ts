import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Settings } from '../../src/config/settings.ts';
import type { Fetch } from '../../src/http/network.ts';
import { hasOpenFinding } from '../../src/report/digest.ts';
import { confirmAll, proposal } from '../support/scripted-model.ts';
import { useGitLab } from './gitlab-scenes.ts';
import { followUp, lines, markerKind, type Scene } from './scene.ts';
import { SimulatedNotes } from './simulated-notes.ts';

// TEST_SIMULATIONS=200 runs that many seeds, from TEST_FIRST_SEED, and a fault at every write of a busy run.
const COUNT = Number(process.env.TEST_SIMULATIONS ?? 3);
const FIRST_SEED = Number(process.env.TEST_FIRST_SEED ?? 1);

const gitlab = useGitLab();
const FILES = ['a.js', 'b.js'];
/** By seed: room for all, a small cap on comments, and a low ceiling on threads. */
const LIMITS = [
  { maxComments: 50, maxThreads: 50 },
  { maxComments: 1, maxThreads: 50 },
  { maxComments: 2, maxThreads: 2 },
];
const numberIn = (text: string) => Number(/Defect (\d+)\./.exec(text)[1]);

interface Fault {
  kind: 'crash' | '5xx';
  when: 'before' | 'after';
  /** Counted from 1 in the run. */
  write: number;
}

/** People, a model that never errs, and what each of them has done. */
class World {
  /** By defect number. */
  readonly defects = new Map<number, { path: string; isFixed: boolean }>();
  readonly readByModel = new Set<number>();
  /** Each must get exactly one reply. */
  readonly questions: string[] = [];
  readonly dismissed = new Set<number>();
  /** Defects that a finished run has reported. */
  readonly verified = new Set<number>();
  /** Defects that need no thread of ours: a member spoke first, or our comment was deleted. */
  readonly unthreaded = new Set<number>();
  readonly disputed = new Set<number>();
  readonly notes: SimulatedNotes;
  readonly scene: Scene;
  readonly limits: Pick<Settings, 'maxComments' | 'maxThreads'>;
  #counter = 0;
  #heading = 0;

  constructor(scene: Scene, limits: World['limits']) {
    this.scene = scene;
    this.limits = limits;
    this.notes = new SimulatedNotes(scene);
    const fresh = (prompt: string) => [...prompt.matchAll(/is="new comment[^>]*>\n(.*)/g)].map(([, text]) => text);
    scene.model.script = {
      find: (call) => {
        const shown = [...call.prompt.matchAll(/^\d+ \+ {2}return (broken|mended)\((\d+)\);/gm)];
        for (const [, , number] of shown) this.readByModel.add(Number(number));
        const findings = shown
          .filter(([, state]) => state === 'broken')
          .map(([, , number]) => ({
            path: this.defects.get(Number(number)).path,
            quote: `  return broken(${number});`,
            title: `Defect ${number}.`,
          }));
        return { summary: 'A change.', findings: [...findings.map(proposal), ...this.notes.proposals(call)] };
      },
      verify: ({ prompt }) => ({
        verdicts: [...prompt.matchAll(/^Title: (?:Defect (\d+)|Note \d+)\./gm)].map(([, number], index) => {
          const remark = number && new RegExp(`^(\\d+)\\. .*Is unit${number} right`, 'm').exec(prompt);
          return confirmAll({ duplicateOf: remark ? Number(remark[1]) : null }).verdicts[index];
        }),
      }),
      'follow-up': ({ prompt }) => {
        const fix = `return mended(${/Defect (\d+)\./.exec(prompt)[1]});`;
        const reply = fresh(prompt)
          .map((text) => `Re ${text}`)
          .join(' ');
        if (prompt.includes(`+  ${fix}`)) return followUp('fixed', reply, { evidence: fix });
        return followUp(reply && !reply.includes('I disagree') ? 'answered' : 'still-open', reply);
      },
      'check-notes': (call) => this.notes.check(call),
      answer: ({ prompt }) => ({ reasoning: '', reply: `Re ${fresh(prompt)[0]}` }),
    };
  }

  #pushFile(path: string) {
    const units = [...this.defects].filter(([, defect]) => defect.path === path);
    const text = units.flatMap(([number, { isFixed }]) => [
      `export function unit${number}() {`,
      `  return ${isFixed ? 'mended' : 'broken'}(${number});`,
      '}',
      ...['', '', '', ''],
    ]);
    return this.scene.push({ [path]: lines(`// Edition ${this.#heading}`, '', '', '', text, this.notes.code(path)) });
  }

  addDefect(choice: number) {
    const path = FILES[choice % FILES.length];
    this.defects.set(++this.#counter, { path, isFixed: false });
    return this.#pushFile(path);
  }

  async addDefects(choice: number) {
    for (const step of [0, 1]) this.defects.set(++this.#counter, { path: FILES[(choice + step) % 2], isFixed: false });
    this.defects.set(++this.#counter, { path: FILES[0], isFixed: false });
    for (const path of FILES) await this.#pushFile(path);
  }

  async addNotes(choice: number) {
    const path = FILES[choice % FILES.length];
    this.notes.add(path);
    this.notes.add(path);
    await this.#pushFile(path);
  }

  /** Edits a note's line, which mends it or not, or mends it in another file. */
  async workOnNote(choice: number) {
    const note = this.notes.pick(choice);
    if (!note) return;
    note.state = (['untidy', 'tidy', 'tested'] as const)[Math.floor(choice / 7) % 3];
    if (note.state === 'tested') return this.scene.push({ 'tests.js': this.notes.tests() });
    note.edits++;
    await this.#pushFile(note.path);
  }

  declineNote(choice: number) {
    return this.notes.decline(choice);
  }

  /** Someone points at a new defect before we have seen it. */
  async remark(choice: number) {
    const person = choice % 3 === 0 ? 'outsider' : 'member';
    const number = this.#counter + 1;
    if (person === 'member') this.unthreaded.add(number);
    await this.scene.pr.comment(person, `Is unit${number} right?`);
    await this.addDefect(choice);
  }

  editElsewhere(choice: number) {
    this.#heading++;
    return this.#pushFile(FILES[choice % FILES.length]);
  }

  async fix(choice: number) {
    const broken = [...this.defects.values()].filter(({ isFixed }) => !isFixed);
    const defect = broken[choice % broken.length];
    if (!defect) return;
    defect.isFixed = true;
    await this.#pushFile(defect.path);
  }

  async rebase() {
    await this.scene.pushUpstream({ 'upstream.js': `  return broken(${1000 + ++this.#counter});\n` });
    this.scene.clone.git('rebase', '--quiet', 'main');
    await this.scene.push();
  }

  /** One of our threads that is still open and waits for nobody. */
  async #quietThread(choice: number) {
    const threads = (await this.scene.comments('finding')).filter(({ body, thread }) => {
      const number = numberIn(body);
      const isQuiet = thread.comments.length < 6 && thread.comments.at(-1).author === 'bot';
      return this.#isOpen(number) && !this.disputed.has(number) && isQuiet;
    });
    return threads[choice % threads.length];
  }

  #isOpen(number: number) {
    return !this.defects.get(number).isFixed && !this.dismissed.has(number);
  }

  async reply(choice: number) {
    const chosen = await this.#quietThread(choice);
    if (chosen) await this.scene.pr.reply('dev', chosen.thread.id, this.#question());
  }

  async dismiss(choice: number) {
    const chosen = await this.#quietThread(choice);
    if (!chosen) return;
    this.dismissed.add(numberIn(chosen.body));
    await this.scene.pr.reply('dev', chosen.thread.id, "Won't fix.");
  }

  async outsiderDismisses(choice: number) {
    const chosen = await this.#quietThread(choice);
    if (!chosen || chosen.thread.resolved) return;
    this.disputed.add(numberIn(chosen.body));
    await this.scene.pr.reply('outsider', chosen.thread.id, "Won't fix.");
    await this.scene.pr.resolve('outsider', chosen.thread.id);
  }

  /** Only once a summary has recorded it: until then the comment is all that anyone knows. */
  async deleteComment(choice: number) {
    const chosen = await this.#quietThread(choice);
    const { ledger } = await this.scene.history();
    if (
      chosen?.thread.comments.length !== 1 ||
      !ledger.findings.some(({ finding }) => chosen.body.includes(finding.title))
    )
      return;
    this.unthreaded.add(numberIn(chosen.body));
    this.scene.pr.state.deleteNote(chosen.id);
  }

  /** Objects until we hand the finding over. */
  async argue(choice: number) {
    const chosen = await this.#quietThread(choice);
    if (!chosen) return;
    this.disputed.add(numberIn(chosen.body));
    for (let objections = 0; objections < 4; objections++) {
      await this.scene.pr.reply('dev', chosen.thread.id, 'I disagree.');
      await this.run();
    }
    expect(await this.scene.summary()).toMatch(/needs? a person/);
  }

  ask() {
    return this.scene.pr.comment('member', `/secondlook ${this.#question()}`);
  }

  #question() {
    this.questions.push(`question ${++this.#counter}?`);
    return this.questions.at(-1);
  }

  /** After a crash nothing more leaves the run, not even its clean-up. True if the fault was reached. */
  async run(fault: Fault | null = null): Promise<boolean> {
    const life = new AbortController();
    let writes = 0;
    const wrapFetch =
      (fetch: Fetch): Fetch =>
      async (url, init) => {
        if (life.signal.aborted) throw new Error('Crashed');
        if (init.method === 'GET' || ++writes !== fault?.write) return fetch(url, init);
        if (fault.when === 'after') await (await fetch(url, init)).text();
        if (fault.kind === '5xx') return new Response('', { status: 502 });
        life.abort(new Error('Crashed'));
        throw life.signal.reason;
      };
    const verified = [...this.verified];
    const recorded = (await this.scene.history()).findings.map(({ finding }) => numberIn(finding.title));
    const [reportedNotes, storedNotes] = [this.notes.reported(), await this.notes.stored()];
    const report = await this.scene.run({ wrapFetch, signal: life.signal }).catch((error) => {
      if (!life.signal.aborted) throw error;
    });
    // A run that could not review knows only what the forge holds.
    if (report) this.#expectNothingLost(report, report.outcome === 'failed' ? recorded : [...verified, ...recorded]);
    if (report)
      this.notes.expectNoneLost(report, [...storedNotes, ...(report.outcome === 'failed' ? [] : reportedNotes)]);
    if (life.signal.aborted) gitlab.forge().server.clock.advance(121_000);
    return writes >= fault?.write;
  }

  /** A verified defect that is still in the code, and that nobody settled, is in every later report. */
  #expectNothingLost(report, known: number[]) {
    const reported = report.findings.map(({ title }) => numberIn(title));
    const due = known.filter((number) => this.#isOpen(number));
    expect(reported).toEqual(expect.arrayContaining(due));
    if (due.length > 0) expect(hasOpenFinding(report, 'major')).toBe(true);
    for (const number of reported) this.verified.add(number);
  }

  /** What must hold at any moment. */
  async expectNothingDoubledOrSkipped() {
    const ours = await this.scene.comments();
    const said = ours.flatMap(({ body, thread }) => {
      if (markerKind(body) === 'finding') return /Defect \d+\./.exec(body)[0];
      if (markerKind(body) === 'reply' && thread.comments[0].body.includes("won't fix: Note")) return thread.id;
      if (markerKind(body) === 'summary') return 'summary';
      return [
        ...(body.match(/question \d+\?/g) ?? []),
        ...(/LGTM|Understood/.test(body) ? [`end of ${thread.id}`] : []),
      ];
    });
    expect(said).toEqual([...new Set(said)]);

    const { summary, findings } = await this.scene.history();
    const reviewed = summary?.payload.reviewed?.at.head;
    const code = reviewed ? this.scene.clone.git('diff', `${summary.payload.reviewed.at.base}..${reviewed}`) : '';
    for (const [, state, number] of code.matchAll(/(broken|mended)\((\d+)\)/g)) {
      expect(this.readByModel).toContain(Number(number));
      if (state === 'broken') expect(findings.map(({ finding }) => finding.title)).toContain(`Defect ${number}.`);
    }
    return said;
  }

  /** What must hold once a run has gone well. */
  async expectSettled() {
    await this.run();
    // A re-run posts what waited, as long as there is room.
    const threadCount = async () => (await this.scene.comments('finding')).length;
    for (let before = -1; before < (await threadCount()); await this.run()) before = await threadCount();
    const writes = gitlab.writes();
    const report = await this.scene.run();
    const { outcome, findings, calls } = report;
    expect({ outcome, calls, writes: gitlab.writes() }).toEqual({ outcome: 'skipped', calls: [], writes });

    await this.notes.expectSettled(report);
    const open = [...this.defects].filter(([number, { isFixed }]) => !isFixed && !this.dismissed.has(number));
    const titles = open.map(([number]) => `Defect ${number}.`);
    expect(findings.map(({ title }) => title).toSorted()).toEqual(titles.toSorted());
    for (const { path, startLine, quote } of findings) {
      expect(this.scene.clone.git('show', `feature:${path}`).split('\n')[startLine - 1]).toBe(quote);
    }
    const said = await this.expectNothingDoubledOrSkipped();
    const threads = await this.scene.comments('finding');
    const hasRoom =
      threads.length < this.limits.maxThreads &&
      titles.filter((title) => said.includes(title)).length < this.limits.maxComments;
    const due = hasRoom ? titles.filter((title) => !this.unthreaded.has(numberIn(title))) : [];
    expect(said).toEqual(expect.arrayContaining([...due, ...this.questions]));
    expect(threads.length).toBeLessThanOrEqual(this.limits.maxThreads);
    for (const { body, thread } of threads) {
      const isOpen = titles.some((title) => body.includes(title));
      const isOutsiders = thread.comments.some(({ author }) => author === 'outsider');
      expect(thread.resolved).toBe(!isOpen || isOutsiders || this.scene.project.state.threadsBlockMerge);
    }
    expect(await this.scene.comments('lock')).toEqual([]);
    const summary = await this.scene.summary();
    expect(Number(/^## Secondlook: (\d+) finding/.exec(summary)?.[1] ?? 0)).toBe(titles.length);
    for (const title of titles) expect(summary.split('<details>')[0]).toContain(title);
    expect(summary).toContain(`Reviewed commit: ${this.scene.head()}`);
  }
}

async function openWorld(threadsBlockMerge: boolean, limits = LIMITS[0]): Promise<World> {
  const given = { after: { 'start.js': 'export {};\n' }, threadsBlockMerge };
  const world = new World(await gitlab.open(given, { depth: 'quick', context: 'files', ...limits }), limits);
  world.notes.add(FILES[0]);
  world.notes.add(FILES[0]);
  await world.addDefect(0);
  return world;
}

const fault = fc.record({
  kind: fc.constantFrom('crash', '5xx'),
  when: fc.constantFrom('before', 'after'),
  write: fc.constantFrom(1, 2, 2, 3, 3, 4, 4, 5, 6, 7),
});
const DEEDS = [
  'addDefect',
  'addDefects',
  'fix',
  'rebase',
  'reply',
  'dismiss',
  'ask',
  'remark',
  'editElsewhere',
  'outsiderDismisses',
  'deleteComment',
  'addNotes',
  'workOnNote',
  'workOnNote',
  'declineNote',
];
const deedOf = (names: string[]) => fc.record({ what: fc.constantFrom(...names), choice: fc.nat(100) });
const round = fc.record({
  deeds: fc.array(deedOf([...DEEDS, 'argue']), { minLength: 3, maxLength: 5 }),
  runs: fc.array(fc.option(fault, { freq: 4 }), { minLength: 1, maxLength: 2 }),
  meanwhile: fc.option(deedOf(DEEDS), { freq: 2 }),
});

const perform = (world: World, { what, choice }) => world[what](choice);

test.each(Array.from({ length: COUNT }, (_, index) => FIRST_SEED + index))(
  'random pushes, replies, overlapping runs and faults lose and double nothing (seed %i)',
  async (seed) => {
    const world = await openWorld(seed % 4 === 3, LIMITS[seed % LIMITS.length]);
    for (const { deeds, runs, meanwhile } of fc.sample(fc.noBias(round), { seed, numRuns: 4 })) {
      for (const each of deeds) await perform(world, each);
      const { find } = world.scene.model.script;
      world.scene.model.script.find = async (call) => {
        world.scene.model.script.find = find;
        if (meanwhile) await perform(world, meanwhile);
        return find(call);
      };
      await Promise.all(runs.map((each) => world.run(each)));
      world.scene.model.script.find = find;
      await world.expectNothingDoubledOrSkipped();
    }
    gitlab.forge().server.clock.advance(121_000);
    await world.expectSettled();
  },
);

const EVERY_FAULT = ['crash', '5xx'].flatMap((kind) => ['before', 'after'].map((when) => ({ kind, when })));

test.runIf(process.env.TEST_SIMULATIONS).each(EVERY_FAULT)(
  'a $kind $when each write of a busy run',
  async (each) => {
    let write = 0;
    for (let isReached = true; isReached; ) {
      const world = await openWorld(write % 2 === 1, LIMITS[write % LIMITS.length]);
      await world.addDefect(1);
      await world.run();
      await world.reply(1);
      await Promise.all([world.fix(0), world.ask()]);
      await world.addDefect(1);
      await world.declineNote(0);
      await world.workOnNote(14);
      isReached = await world.run({ ...each, write: ++write });
      await world.expectNothingDoubledOrSkipped();
      await world.expectSettled();
    }
    expect(write).toBeGreaterThan(7);
  },
  600_000,
);
