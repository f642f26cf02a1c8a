import pLimit from 'p-limit';
import { remember } from '../../core/collections.ts';
import { hasStatus } from '../../forges/client.ts';
import type { ForgeOwner, ForgeProject, OwnerListing } from '../../forges/forge.ts';
import { matching, type OwnerPattern } from '../../forges/selection.ts';
import type { Run } from '../../run/run.ts';
import type { Log } from '../log.ts';
import type { Service } from '../service.ts';
import { saveWatchedProjects, type WatchedProject } from '../storage/watched.ts';
import { SETTLE_MS } from './project.ts';

/** What one poll found. */
export interface Listing {
  readonly rows: ReadonlyArray<OwnerListing & { readonly of: WatchedProject }>;
  /** The projects of which `rows` has every open pull request, and not only those that changed. */
  readonly whole: readonly WatchedProject[];
  /** The forge's time when the poll began. */
  readonly at: number;
  /** Whether the projects were listed anew. */
  readonly isRound: boolean;
}

/** When a project is first listed, its pull requests that have been idle for this long wait until they change. */
const IDLE_MS = 7 * 86_400_000;
/** The projects are listed again after this many polls or this long, whichever comes first. */
const ROUND_POLLS = 10;
const ROUND_MS = 5 * 60_000;
/** Changes are listed again until they have settled, and for the time that a replica of the forge's database lags. */
const OVERLAP_MS = SETTLE_MS + 110_000;
export const REQUESTS_AT_ONCE = 4;
/** The share of a small allowance that listings may use. The rest is for the reviews. */
const LISTING_SHARE = 0.5;

/** Lists a watched owner's projects and their pull requests, with as few requests as its forge allows. */
export class OwnerLister {
  readonly #service: Service;
  readonly #run: Run;
  readonly #owner: ForgeOwner;
  readonly #pattern: OwnerPattern;
  readonly #log: Log;
  /** By path, in lower case. */
  #projects = new Map<string, WatchedProject>();
  /** The paths of all the owner's projects, watched or not. */
  #paths = new Set<string>();
  /** The paths that pull requests were listed under and that the list of projects then lacked, as a disabled one's. */
  readonly #strangers = new Set<string>();
  #round = { at: 0, polls: 0 };
  /** Null until every open pull request of today's projects has been taken in. */
  #changedSince: Date | null = null;
  /** Where each project is asked by itself: its connection, the poll that last asked it, and whether that failed. */
  readonly #asked = new Map<string, { forge: ForgeProject | null; turn: number; isFailing: boolean }>();
  #turn = 0;
  /** How far the forge's clock is ahead of ours. */
  #clockAheadMs = 0;

  constructor(service: Service, run: Run, owner: ForgeOwner, pattern: OwnerPattern, log: Log) {
    this.#service = service;
    this.#run = run;
    this.#owner = owner;
    this.#pattern = pattern;
    this.#log = log;
  }

  get projects(): WatchedProject[] {
    return [...this.#projects.values()];
  }

  /** Hands a listing to `takeIn`. If that fails, the next poll lists the same changes again. */
  async poll(takeIn: (listing: Listing) => Promise<void>): Promise<void> {
    const startedAt = Date.now();
    const isRound = ++this.#round.polls >= ROUND_POLLS || startedAt - this.#round.at >= ROUND_MS;
    if (isRound) await this.#listProjects();
    const { found, whole } = this.#owner.pullRequests ? await this.#listAtOnce() : await this.#listEach();
    const rows = found.flatMap((row) => {
      const of = this.#projects.get(row.project.toLowerCase());
      return of ? { ...row, project: of.project, of } : [];
    });
    const at = startedAt + this.#clockAheadMs;
    await takeIn({ rows, whole, at, isRound });
    this.#changedSince = new Date(at - OVERLAP_MS);
  }

  /** Call it right after an answer to the owner's connection. */
  #readClock(): void {
    this.#clockAheadMs = this.#owner.now().getTime() - Date.now();
  }

  async #listProjects(): Promise<void> {
    const { database, forge } = this.#service;
    const all = await this.#owner.projects();
    this.#readClock();
    const named = new Set(forge.selections.flatMap(({ project }) => project?.project.toLowerCase() ?? []));
    const matched = matching(all, this.#pattern);
    const key = { forge: forge.baseUrl, watch: this.#pattern.pattern.toLowerCase() };
    const { projects, renamings } = await saveWatchedProjects(
      database,
      key,
      // A project that is also named by itself is polled by itself.
      matched.filter(({ project }) => !named.has(project.toLowerCase())),
      new Date(this.#owner.now().getTime() - IDLE_MS),
    );

    const before = new Set(this.projects.map(({ id }) => id));
    const joined = projects.filter(({ id }) => !before.has(id)).length;
    const left = before.size + joined - projects.length;
    for (const renaming of renamings) this.#log.info('A project was renamed', { ...renaming });
    if (joined + left > 0) this.#log.info('Watching projects', { projects: projects.length, joined, left });
    if (matched.length === 0 && (left > 0 || this.#round.at === 0)) this.#log.warn('No project matches');
    // Rows under a name that we did not know were passed over.
    if (projects.some(({ project }) => !this.#projects.has(project.toLowerCase())) || joined > 0)
      this.#changedSince = null;
    this.#projects = new Map(projects.map((each) => [each.project.toLowerCase(), each]));
    this.#paths = new Set(all.map(({ project }) => project.toLowerCase()));
    this.#round = { at: Date.now(), polls: 0 };
    for (const path of this.#asked.keys()) if (!this.#projects.has(path)) this.#asked.delete(path);
  }

  async #listAtOnce(mayStartOver = true): Promise<{ found: OwnerListing[]; whole: WatchedProject[] }> {
    const since = this.#owner.lastActivity ? null : this.#changedSince;
    const found: OwnerListing[] = [];
    for await (const row of this.#owner.pullRequests?.(this.projects, since) ?? []) found.push(row);
    this.#readClock();
    const unmet = found
      .map(({ project }) => project.toLowerCase())
      .filter((path) => !this.#paths.has(path) && !this.#strangers.has(path));
    if (unmet.length > 0 && mayStartOver) {
      // The project is new or renamed, and its pull request should not wait for the next round.
      await this.#listProjects();
      for (const path of unmet) if (!this.#paths.has(path)) this.#strangers.add(path);
      return this.#listAtOnce(false);
    }
    return { found, whole: since === null ? this.projects : [] };
  }

  /** A project that cannot be listed does not hold up the others. */
  async #listEach(): Promise<{ found: OwnerListing[]; whole: WatchedProject[] }> {
    const { requestsPerHour = Number.POSITIVE_INFINITY } = this.#owner;
    const affordable = Math.max(1, (requestsPerHour * LISTING_SHARE * this.#service.options.watchInterval) / 3600);
    const due = this.projects
      .map((project) => {
        const unasked = { forge: null, turn: 0, isFailing: false };
        return { project, asked: remember(this.#asked, project.project.toLowerCase(), () => unasked) };
      })
      .sort((a, b) => a.asked.turn - b.asked.turn)
      .slice(0, affordable);

    const found: OwnerListing[] = [];
    const whole: WatchedProject[] = [];
    let refusal: unknown;
    await pLimit(REQUESTS_AT_ONCE).map(due, async ({ project, asked }) => {
      if (refusal !== undefined || this.#run.signal.aborted) return;
      asked.turn = ++this.#turn;
      try {
        asked.forge ??= await this.#connect(project.project);
        for await (const { number, createdAt, revision } of asked.forge.list({ state: 'open' })) {
          const told = revision ?? { updatedAt: createdAt, details: '' };
          found.push({ project: project.project, number, isOpen: true, revision: told });
        }
        whole.push(project);
        asked.isFailing = false;
      } catch (error) {
        if (hasStatus(error, 429)) refusal = error;
        else if (!asked.isFailing) this.#log.error('Could not poll a project', { project: project.project, error });
        asked.isFailing ||= refusal === undefined;
      }
    });
    if (refusal !== undefined && whole.length === 0) throw refusal;
    return { found, whole };
  }

  #connect(project: string): Promise<ForgeProject> {
    const { definition, baseUrl } = this.#service.forge;
    return definition.connect({ kind: definition.kind, baseUrl, project }, this.#run.network.fetch, this.#run);
  }
}
