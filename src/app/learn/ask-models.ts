import { MODEL_SETTINGS } from '../../config/model-settings.ts';
import { forProject, operatorSettings, type SettingsLayers, withOverrides } from '../../config/resolve.ts';
import type { Settings } from '../../config/settings.ts';
import { groupBy } from '../../core/collections.ts';
import { errorMessage, UsageError } from '../../core/errors.ts';
import type { Usage } from '../../core/report.ts';
import { Budget, type Phase } from '../../engines/budget.ts';
import type { Gateway } from '../../engines/gateway.ts';
import { isNone } from '../../engines/model-spec.ts';
import type { Model } from '../../engines/models.ts';
import { plural } from '../../i18n/format.ts';
import { isSaid, type KnownLesson } from '../../learn/new-lessons.ts';
import { type ProposedLessons, proposeLessons } from '../../learn/propose-lessons.ts';
import { type Comparison, type ProjectLesson, projectsOf, shareLessons } from '../../learn/share-lessons.ts';
import type { Run } from '../../run/run.ts';
import { withFirstModel } from '../with-first-model.ts';
import type { Study } from './study-project.ts';

export const NO_MODEL =
  "Lessons are written by a model. Pass --model, or set a provider's key such as ANTHROPIC_API_KEY.";

/** The settings that decide who is sent a prompt. */
const RECIPIENT = ['model', 'fallbackModel', 'baseUrl'] as const;
const GATEWAY_KEYS = [...Object.keys(MODEL_SETTINGS), 'maxCost', 'tokenBudget', 'timeout', 'concurrency'];

export interface Answers extends Comparison {
  /** Only for the projects that had something new. */
  readonly proposals: ReadonlyMap<Study, ProposedLessons>;
  readonly usage: readonly Usage[];
}

interface Asking {
  /** The settings of the run as a whole, whose limits hold for all projects together. */
  readonly settings: Settings;
  /** Null where only one project was asked for. `known`: what earlier runs have proposed for the company. */
  readonly sharing: { readonly shareDetails: boolean; readonly known: readonly KnownLesson[] } | null;
}

/**
 * A project's layers. The model that an entry of `projects` gives it holds even against a flag or a variable: one
 * `--model` for a whole company must not undo where a project's text may go. Nor does it fall back on the default's.
 */
export function layersFor(run: Run, project: string): SettingsLayers {
  const layers = forProject(run.layers, project);
  if (operatorSettings(layers).model.some(isNone)) return layers;
  const entries = layers.filter(({ source }) => source === 'project');
  const own = entries.flatMap(({ values }) => RECIPIENT.flatMap((key) => (key in values ? [[key, values[key]]] : [])));
  const hasOwnModel = entries.some(({ values }) => values.model);
  return withOverrides(layers, { ...(hasOwnModel && { fallbackModel: null }), ...Object.fromEntries(own) });
}

/** Asks each project's own model for its lessons, then asks what they share. */
export async function askModels(run: Run, studies: readonly Study[], { settings, sharing }: Asking): Promise<Answers> {
  const budget = new Budget(settings);
  const proposals = new Map<Study, ProposedLessons>();
  const usage: Usage[] = [];
  const refusals: UsageError[] = [];
  const due = studies.filter(({ fresh }) => fresh > 0);
  // One group at a time, so that only one local model is in memory. Its gateway bounds the calls at once.
  const groups = groupBy(due, (study) => keyOf(study.settings, GATEWAY_KEYS));
  for (const group of groups) {
    const [{ settings: own }] = group;
    // The finders' share of the whole leaves some for comparing.
    const limit = sharing ? new BudgetWithin(own, budget, 'find') : budget;
    const quiet = sharing ? withoutSteps(run) : run;
    const propose = async (gateway: Gateway, model: Model): Promise<void> => {
      const answered = group.map(async (study) => {
        const {
          open,
          ownLessons,
          namedLessons,
          maySendLessons,
          settings: { language },
        } = study;
        const known = [...(maySendLessons ? ownLessons : []), ...namedLessons, ...(sharing?.known ?? [])];
        const proposal = await proposeLessons(open, known, { gateway, model, language }, quiet);
        proposals.set(study, withoutSaid(proposal, ownLessons));
        if (sharing)
          run.progress({ kind: 'step', text: 'Asking for lessons', done: proposals.size, total: due.length });
      });
      await Promise.all(answered);
      usage.push(gateway.usage());
    };
    await withFirstModel(run, own, NO_MODEL, propose, limit).catch((error: unknown) => {
      if (!(error instanceof UsageError)) throw error;
      refusals.push(error);
      for (const study of group)
        proposals.set(study, { lessons: [], unread: study.open, failures: [errorMessage(error)] });
    });
  }
  if (refusals[0] && refusals.length === groups.length) throw refusals[0];

  const compared = sharing && toCompare(run, studies, proposals, settings);
  if (!sharing || !compared) return { proposals, shared: [], postponed: [], failures: [], usage };
  const { shareDetails } = sharing;
  const compare = async (gateway: Gateway, model: Model): Promise<Answers> => {
    const answer = await shareLessons(
      compared.lessons,
      { gateway, model, language: settings.language, shareDetails },
      run,
    );
    return { ...answer, proposals, usage: [...usage, gateway.usage()] };
  };
  return withFirstModel(run, compared.settings, NO_MODEL, compare, budget);
}

/**
 * The lessons to compare, with the settings of the model that may read them all. Every review sends the company's file
 * to the default model, so a project that has another takes no part.
 */
function toCompare(
  run: Run,
  studies: readonly Study[],
  proposals: Answers['proposals'],
  defaults: Settings,
): { lessons: ProjectLesson[]; settings: Settings } | null {
  const group = studies.filter(({ settings }) => hasSameRecipient(settings, defaults));
  const hasNew = (study: Study): boolean => Boolean(proposals.get(study)?.lessons.length);
  const apart = studies.filter((study) => hasNew(study) && !group.includes(study));
  if (apart.length > 0) {
    const text = `The lessons of ${plural(apart.length, 'project')} with a model other than the default are not compared with the others.`;
    run.progress({ kind: 'note', text });
  }
  const open = group.filter(({ maySendLessons }) => maySendLessons);
  const lessons = open.flatMap((study) =>
    [
      ...(proposals.get(study)?.lessons ?? []),
      ...study.ownLessons.map(({ text, paths }) => ({ text, paths, dismissals: [] })),
    ].map((lesson) => ({ project: study.project.name, lesson })),
  );
  const asked = open.find(hasNew);
  return asked && projectsOf(lessons).length > 1 ? { lessons, settings: asked.settings } : null;
}

/** Drops what is already said in lessons that the model was not shown. */
function withoutSaid(proposal: ProposedLessons, known: readonly KnownLesson[]): ProposedLessons {
  const lessons = proposal.lessons.filter((lesson) => !lesson.dismissals.every((each) => isSaid(lesson, each, known)));
  return { ...proposal, lessons };
}

/** Whether both settings send a prompt to the same models. */
export function hasSameRecipient(a: Settings, b: Settings): boolean {
  return keyOf(a, RECIPIENT) === keyOf(b, RECIPIENT);
}

function keyOf(settings: Settings, keys: readonly string[]): string {
  return JSON.stringify(keys.map((key) => settings[key as keyof Settings]));
}

/** A run whose steps are not shown, for work that goes on side by side. */
export function withoutSteps(run: Run): Run {
  return { ...run, progress: (event) => (event.kind === 'step' ? undefined : run.progress(event)) };
}

/** Some projects' own limits, within one phase's share of the whole run's. A call must fit both. */
class BudgetWithin extends Budget {
  readonly #whole: Budget;
  readonly #phase: Phase;

  constructor(settings: Settings, whole: Budget, phase: Phase) {
    super(settings);
    this.#whole = whole;
    this.#phase = phase;
  }

  override async reserve(call: Parameters<Budget['reserve']>[0]): ReturnType<Budget['reserve']> {
    const own = await super.reserve(call);
    const planned = { ...call, phase: this.#phase, maxOutputTokens: own.maxOutputTokens };
    const whole = await this.#whole.reserve(planned).catch((error: unknown) => {
      own.settle({ tokens: 0, usd: 0 });
      throw error;
    });
    return {
      ...whole,
      settle(actual): void {
        own.settle(actual);
        whole.settle(actual);
      },
    };
  }
}
