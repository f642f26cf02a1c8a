import { isDeepStrictEqual } from 'node:util';
import { stringify } from 'yaml';
import { type Addition, addUnder, isObject, readYaml, valueAt } from './yaml-text.ts';

/** What runs the pipelines of a project that has no .gitlab-ci.yml. */
export type Pipeline = 'auto-devops' | 'none' | 'other';

export const AUTO_DEVOPS = `# Auto DevOps runs by itself only in a project without this file.
include:
  - template: Auto-DevOps.gitlab-ci.yml
`;

const ONE_PIPELINE = `# One pipeline for each push, so that jobs added later run beside the review and decide whether it may merge.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS
      when: never
    - when: always
`;

/** The top-level keys that name no job. */
const KEYWORDS = 'default include stages variables workflow image services cache before_script after_script'.split(' ');
const EDGE_STAGES = ['.pre', '.post'];
const STAGE_LINES = /^ +#.*\n +stage: \.post\n/m;
const MERGE_REQUEST_RULE = /^ +- if: .*merge_request_event.*\n/m;
/** One test of a variable that merge-request pipelines lack, or of their source being a push. */
const BRANCH_CONDITION =
  /^\s*\$(CI_COMMIT_(BRANCH|TAG)\s*($|==(?!\s*(null|""|''))|=~|&&)|CI_PIPELINE_SOURCE\s*==\s*["'](push|schedule|web)["'])[^|]*$/;
/** GitLab's own limit on nested `extends`. */
const MAX_EXTENDS_DEPTH = 11;

/**
 * Adds the job in the stage `.post`, where it joins the pipelines that the project's own jobs start, and can start
 * none. That holds whatever their rules and includes say, so none of those needs to be understood here.
 */
export function addToGitLab(existing: string, template: string): Addition {
  const pipeline = readYaml(existing);
  if (!hasOtherJobs(pipeline)) return addAsFirstJob(existing, template, pipeline);

  const notes = [
    'The job joins the pipelines that your own jobs start. Where those are branch pipelines, a new merge request is reviewed at its next push, or when you run a pipeline for its branch.',
  ];
  const tags = jobNames(pipeline).map((name) => inherited(pipeline, name, 'tags'));
  const needsTags = !valueAt(pipeline, 'default', 'tags') && tags.length > 0 && tags.every(isTagList);
  // A job that no runner takes keeps the whole pipeline pending.
  const isShared = needsTags && tags.every((each) => isDeepStrictEqual(each, tags[0]));
  if (needsTags && !isShared)
    notes.push(
      'All your jobs have tags. Unless a runner takes untagged jobs, give the job those of one that runs images.',
    );
  const tagged = isShared
    ? template.replace(/^ {2}needs:/m, (next) => `  tags: ${JSON.stringify(tags[0])}\n${next}`)
    : template;
  const job = hasOnlyBranchPipelines(pipeline) ? tagged.replace(MERGE_REQUEST_RULE, '') : tagged;
  return { text: addUnder(existing, [], job), notes };
}

/** Whether all pipelines plainly run on branches. The job then gets no merge-request rule, and is safe in any stage. */
function hasOnlyBranchPipelines(pipeline: unknown): boolean {
  const isForBranches = (rule: unknown): boolean =>
    valueAt(rule, 'when') === 'never' || BRANCH_CONDITION.test(String(valueAt(rule, 'if')));
  const areForBranches = (rules: unknown): boolean => Array.isArray(rules) && rules.every(isForBranches);
  const workflow = valueAt(pipeline, 'workflow', 'rules');
  if (workflow !== undefined) return areForBranches(workflow);
  return (
    !valueAt(pipeline, 'include') &&
    jobNames(pipeline).every((name) => {
      const rules = inherited(pipeline, name, 'rules');
      if (rules !== undefined) return areForBranches(rules);
      return !/merge_request|"\.[^"]*"/.test(JSON.stringify(inherited(pipeline, name, 'only') ?? ''));
    })
  );
}

/** Warns of a job that was copied or edited out of `.post`, and so can make up a pipeline by itself. */
export function checkGitLabJob(existing: string): string[] {
  const pipeline = readYaml(existing);
  const stage = valueAt(pipeline, 'secondlook', 'stage');
  if (stage === undefined || stage === '.post' || !hasOtherJobs(pipeline)) return [];
  return [
    'Delete the secondlook job and run init again. Outside the stage .post, later stages wait for it, and it can satisfy "Pipelines must succeed" by itself.',
  ];
}

/** With no other job to start a pipeline, ours has to, from the last ordinary stage. */
function addAsFirstJob(existing: string, template: string, pipeline: unknown): Addition {
  const stages = [valueAt(pipeline, 'stages') ?? []].flat(Number.POSITIVE_INFINITY);
  const last = stages.findLast((stage) => typeof stage === 'string' && !EDGE_STAGES.includes(stage)) ?? 'deploy';
  const job = template.replace(
    STAGE_LINES,
    () => `  # Change this to .post once there are other jobs.\n  stage: ${stringify(last)}`,
  );
  const text = valueAt(pipeline, 'workflow') ? existing : addUnder(existing, [], ONE_PIPELINE);
  return { text: text && addUnder(text, [], job), notes: [] };
}

function hasOtherJobs(pipeline: unknown): boolean {
  return jobNames(pipeline).length > 0 || Boolean(valueAt(pipeline, 'include'));
}

function jobNames(pipeline: unknown): string[] {
  const keys = isObject(pipeline) ? Object.keys(pipeline) : [];
  return keys.filter((key) => !key.startsWith('.') && !KEYWORDS.includes(key) && key !== 'secondlook');
}

/** A job's keyword, or that of the last job that it extends and that has one. */
function inherited(pipeline: unknown, name: string, keyword: string): unknown {
  let names = [name];
  for (let depth = 0; depth <= MAX_EXTENDS_DEPTH; depth++) {
    const values = names.map((each) => valueAt(pipeline, each, keyword));
    const value = values.findLast((each) => each !== undefined);
    if (value !== undefined) return value;
    names = [...new Set(names.flatMap((each) => valueAt(pipeline, each, 'extends') ?? []).map(String))];
  }
  return undefined;
}

/** `!reference [.job, tags]` reads as a list too, but names no tags. */
function isTagList(value: unknown): boolean {
  return Array.isArray(value) && value.length > 0 && value.at(-1) !== 'tags' && !value.some(isObject);
}
