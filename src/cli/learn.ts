import { relative } from 'node:path';
import { type Additions, type Learning, learnLessons, type ProjectLearning } from '../app/learn-lessons.ts';
import { readLayers, readOptions } from '../config/load.ts';
import { groupBy, sumBy } from '../core/collections.ts';
import { ServiceError } from '../core/errors.ts';
import { plural } from '../i18n/format.ts';
import type { Exclusion } from '../learn/dismissals.ts';
import { listLessons } from '../learn/lessons-file.ts';
import type { NewLesson } from '../learn/new-lessons.ts';
import { projectsOf } from '../learn/share-lessons.ts';
import { logSafeJson, terminalSafe } from '../report/terminal-text.ts';
import { countOf } from '../stats/measures.ts';
import { day } from '../stats/period.ts';
import { type CommandInput, LEARN_OPTIONS } from './options.ts';
import { openOutput } from './output.ts';
import { type CommandScope, EXIT } from './run-command.ts';

const EXCLUSIONS: Readonly<Record<Exclusion, string>> = {
  'not-the-team': 'that nobody on the team dismissed in words',
  'not-a-model': 'from checks, rules or linters, which their own settings switch off',
  'never-send': 'in files that no model may see',
};
const MAX_NAMES = 10;

export async function learnCommand(input: CommandInput, scope: CommandScope): Promise<number> {
  const options = readOptions(LEARN_OPTIONS, input.options, scope.env);
  const { dryRun } = options;
  const output = await openOutput(undefined, scope);
  const learning = await learnLessons({ ...options, urls: input.args }, await readLayers(input.settings, scope), scope);

  const failures = failuresOf(learning);
  if (options.format === 'json') await output.write(logSafeJson(asJson(learning, dryRun, failures.length === 0)));
  else {
    const lines = [...listings(learning), ...whatWasRead(learning), ...result(learning, scope.cwd, dryRun)];
    await output.write(terminalSafe(`${lines.join('\n')}\n`));
  }
  if (failures.length > 0) throw new ServiceError(`${failures.join(' ')} Lessons may be missing: run again.`);
  return EXIT.ok;
}

/** Each failure once, with the projects that it struck: a spent budget strikes all that are left. */
function failuresOf({ projects, unread, company }: Learning): string[] {
  if (!company) return projects.flatMap(({ failures }) => failures);
  const all = [
    ...company.failures.map((error) => ({ name: "The company's lessons", error })),
    ...unread,
    ...projects.flatMap(({ name, failures }) => failures.map((error) => ({ name, error }))),
  ];
  return groupBy(all, ({ error }) => error).map((alike) => `${some(alike.map(({ name }) => name))}: ${alike[0].error}`);
}

function some(names: readonly string[]): string {
  const more = names.length > MAX_NAMES ? ` and ${names.length - MAX_NAMES} more` : '';
  return names.slice(0, MAX_NAMES).join(', ') + more;
}

/** The new lessons as they are in their files. The company's come with their threads, which its file may not name. */
function listings({ projects, company }: Learning): string[] {
  const withLessons = projects.filter(({ added }) => added.length > 0);
  if (!company) return withLessons.map(({ added }) => listLessons(added));
  const shared = company.added.map((it) => ({
    ...it,
    text: `${it.text}\n  Shared by ${some(projectsOf(it.sources))}:`,
  }));
  return [
    ...(shared.length > 0 ? [`# For the company\n\n${listLessons(shared)}`] : []),
    ...withLessons.map(({ name, added }) => `# For ${name}\n\n${listLessons(added)}`),
  ];
}

function whatWasRead({ projects, skipped, company, period, usage }: Learning): string[] {
  const total = (amountOf: (project: ProjectLearning) => number): number => sumBy(projects, amountOf);
  const [dismissals, fresh] = [total((it) => it.dismissals.length), total((it) => it.fresh)];
  const found = plural(dismissals, 'dismissed finding') + (fresh < dismissals ? `, ${fresh} new` : '');
  const leftOut = Object.entries(EXCLUSIONS).flatMap(([kind, why]) => {
    const count = total(({ excluded }) => countOf(excluded, (each) => each === kind));
    return count > 0 ? [`Left out ${plural(count, 'finding')} ${why}.`] : [];
  });
  const pullRequests = plural(
    total((it) => it.pullRequests),
    'pull request',
  );
  const where = company ? ` in ${plural(projects.length, 'project')}` : '';
  const cost = usage.costUsd === null ? 'cost unknown' : `$${usage.costUsd.toFixed(4)}`;
  const spent = `${plural(usage.calls, 'model call')}, ${plural(usage.inputTokens + usage.outputTokens, 'token')}, ${cost}.`;
  return [
    `Read ${pullRequests} opened since ${day(period.since)}${where}: ${found}.`,
    ...leftOut,
    ...(skipped.length > 0 ? [`Left out ${some(skipped)}, whose settings allow no model.`] : []),
    ...(usage.calls > 0 ? [spent] : []),
  ];
}

function result(learning: Learning, cwd: string, dryRun: boolean): string[] {
  const { projects, company } = learning;
  const files: Additions[] = [...(company ? [company] : []), ...projects];
  const changed = files.filter(({ added }) => added.length > 0);
  if (changed.length === 0) {
    if (failuresOf(learning).length > 0) return [];
    return [
      projects.some(({ fresh }) => fresh > 0) ? 'The model drew no new lesson from them.' : 'Nothing new to learn.',
    ];
  }
  const heldBack = sumBy(files, (file) => file.heldBack);
  return [
    ...changed.map(
      ({ added, file }) =>
        `${dryRun ? 'Would add' : 'Added'} ${plural(added.length, 'lesson')} to ${relative(cwd, file)}.`,
    ),
    ...(dryRun ? [] : nextSteps(learning)),
    ...(heldBack > 0 ? [`Held back ${plural(heldBack, 'lesson')}: run again, or raise --max-lessons.`] : []),
  ];
}

function nextSteps({ projects, company }: Learning): string[] {
  if (!company) return ['A model wrote this: check it against the threads, then commit it.'];
  const adopt = company.original
    ? `Copy the company's file over ${company.original}.`
    : "Name the company's file under lessons: in your --config file.";
  const steps = [
    'A model wrote these, and none is in force yet: check each against its threads.',
    company.added.length > 0 && adopt,
    projects.some(({ added }) => added.length > 0) && "Commit each project's file in its repository.",
  ];
  return [steps.filter(Boolean).join(' ')];
}

function asJson(
  { period, projects, unread, skipped, company, usage }: Learning,
  dryRun: boolean,
  isComplete: boolean,
): object {
  const lesson = ({ text, paths, dismissals }: NewLesson): object => ({
    text,
    paths,
    threads: dismissals.map(({ url }) => url),
  });
  return {
    version: 1,
    outcome: isComplete ? 'complete' : 'partial',
    dryRun,
    period,
    company: company && {
      ...company,
      added: company.added.map((it) => ({ ...lesson(it), projects: projectsOf(it.sources) })),
    },
    projects: projects.map((project) => ({
      ...project,
      dismissals: project.dismissals.length,
      excluded: Object.fromEntries(groupBy(project.excluded, (why) => why).map((alike) => [alike[0], alike.length])),
      added: project.added.map(lesson),
    })),
    unread,
    skipped,
    usage,
  };
}
