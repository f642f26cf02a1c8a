import { type Addition, addUnder, isObject, readYaml, valueAt } from './yaml-text.ts';

const PULL_REQUESTS = ['pipelines', 'pull-requests'];
const EVERY_BRANCH = '**';

const COUNTS_AS_BUILD =
  'The review runs as a pipeline of its own, which Bitbucket counts as a successful build. If a merge check asks for a number of successful builds, raise it by one.';

/**
 * A pull request runs only the one pipeline whose pattern fits best, so the step goes at the end of each. A pipeline
 * for the other branches is added only where a failing build still stops their merge, or no pull request is built at all.
 */
export function addToBitbucket(existing: string, template: string): Addition {
  const before = readYaml(existing);
  const step = template.slice(template.indexOf('      - step:')).replace(/^ {6}/gm, '');
  const cache = `${/^ +(secondlook: .*)/m.exec(template)?.[1]}\n`;
  const pipelines = valueAt(before, ...PULL_REQUESTS);
  const patterns = isObject(pipelines) ? Object.keys(pipelines) : [];
  const buildsEveryPush =
    valueAt(before, 'pipelines', 'default') ?? valueAt(before, 'pipelines', 'branches', EVERY_BRANCH);
  const notes: string[] = [];
  if (!patterns.includes(EVERY_BRANCH) && (buildsEveryPush || patterns.length === 0)) {
    patterns.push(EVERY_BRANCH);
    notes.push(COUNTS_AS_BUILD);
  } else if (!patterns.includes(EVERY_BRANCH)) {
    notes.push(
      `Only pull requests from ${patterns.join(', ')} are reviewed. Others have no build, and the review must not pass for one.`,
    );
  }
  let text = addUnder(existing, ['definitions', 'caches'], cache);
  for (const pattern of patterns) {
    const steps = valueAt(pipelines, pattern);
    // Bitbucket rejects a pipeline with anything after its final step.
    if (Array.isArray(steps) && valueAt(steps.at(-1), 'final')) return { text: null, notes };
    text &&= addUnder(text, [...PULL_REQUESTS, pattern], step);
  }
  return { text, notes };
}
