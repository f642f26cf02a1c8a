// How each reviewer is found, pointed at the loopback model and told that there is nothing to report.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { packageVersion } from '../../src/core/package-files.ts';
import { BINARY } from '../../test/support/cli.ts';
import { guideTo } from '../../test/support/scripted-model.ts';
import type { Answerer } from './model.ts';
import type { Workload } from './workloads.ts';

export interface Reviewer {
  readonly name: string;
  readonly version: string;
  readonly command: readonly string[];
  reviewArguments(workload: Workload): string[];
  variables(modelUrl: string): Record<string, string>;
  readonly answer: Answerer;
}

export const [OPEN_CODE_REVIEW, PR_AGENT] = ['Open Code Review', 'PR-Agent'];
const OPEN_CODE_REVIEW_GROUP_SIZE = 10;

export const secondlook: Reviewer = {
  name: 'Secondlook',
  version: packageVersion(),
  command: [process.execPath, BINARY],
  reviewArguments: () => ['review', '--base', 'main', '--head', 'feature', '--model', 'compatible:bench'],
  variables: (url) => ({ SECONDLOOK_BASE_URL: `${url}/v1` }),
  answer: ({ prompt }) => ({
    content: JSON.stringify(
      prompt.startsWith('You brief') ? guideTo(prompt) : { summary: 'A new release.', findings: [] },
    ),
  }),
};

export const secondlookOnDiff: Reviewer = {
  ...secondlook,
  name: 'Secondlook `--context diff`',
  reviewArguments: (workload) => [...secondlook.reviewArguments(workload), '--context', 'diff'],
};

export function installedPeers(folder: string): Reviewer[] {
  return [openCodeReview(join(folder, 'ocr')), prAgent(join(folder, 'pr-agent'))].filter((peer) => peer !== null);
}

/** Whatever else a peer might try to reach ends at the loopback model, which passes nothing on. */
function noWayOut(url: string): Record<string, string> {
  return { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: '127.0.0.1', DO_NOT_TRACK: '1' };
}

function openCodeReview(prefix: string): Reviewer | null {
  const root = join(prefix, 'node_modules/@alibaba-group/open-code-review');
  if (!existsSync(root)) return null;
  return {
    name: OPEN_CODE_REVIEW,
    version: JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).version,
    command: [process.execPath, join(root, 'bin/ocr.js')],
    reviewArguments: () => ['review', '--from', 'main', '--to', 'feature'],
    variables: (url) => ({
      ...noWayOut(url),
      // Without this it installs its newest version globally.
      OCR_NO_UPDATE: '1',
      OCR_ENABLE_TELEMETRY: '0',
      OCR_LLM_URL: `${url}/v1`,
      OCR_LLM_TOKEN: 'none',
      OCR_LLM_MODEL: 'bench',
      OCR_USE_ANTHROPIC: 'false',
    }),
    answer({ prompt, hasTools }) {
      if (hasTools) {
        const done = { name: 'task_done', arguments: '{"state":"DONE"}' };
        return { content: null, tool_calls: [{ id: 'done', type: 'function', function: done }] };
      }
      return { content: prompt.includes('Group the following changed files') ? fewestGroups(prompt) : 'No risks.' };
    },
  };
}

/** The grouping that costs it the fewest calls and bytes. */
function fewestGroups(prompt: string): string {
  const files = [...prompt.matchAll(/^\[(\d+)\] /gm)].map(([, index]) => Number(index));
  const groups = Array.from({ length: Math.ceil(files.length / OPEN_CODE_REVIEW_GROUP_SIZE) }, (_, group) => ({
    label: `group ${group}`,
    files: files.filter((index) => Math.floor(index / OPEN_CODE_REVIEW_GROUP_SIZE) === group),
  }));
  return JSON.stringify(groups);
}

function prAgent(venv: string): Reviewer | null {
  const program = join(venv, 'bin/pr-agent');
  if (!existsSync(program)) return null;
  const about = "import importlib.metadata as m; d = m.distribution('pr-agent'); print(d.version, d.locate_file(''))";
  const said = execFileSync(join(venv, 'bin/python'), ['-c', about], { env: {}, encoding: 'utf8' });
  const [, version, packages] = /^(\S+) (.+)/.exec(said);
  return {
    name: PR_AGENT,
    version,
    command: [program],
    reviewArguments: ({ diffFile }) => ['--diff-file', diffFile, 'review'],
    variables: (url) => ({
      ...noWayOut(url),
      OPENAI__API_BASE: `${url}/v1`,
      OPENAI__KEY: 'none',
      CONFIG__MODEL: 'gpt-4o',
      CONFIG__FALLBACK_MODELS: '[]',
      OTEL__IS_ENABLED: 'false',
      // The copies that LiteLLM ships, in place of downloads.
      LITELLM_LOCAL_MODEL_COST_MAP: 'True',
      LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS: 'True',
      TIKTOKEN_CACHE_DIR: join(packages, 'litellm/litellm_core_utils/tokenizers'),
    }),
    answer: () => ({
      content: [
        'review:',
        '  estimated_effort_to_review_[1-5]: 2',
        '  relevant_tests: "No"',
        '  key_issues_to_review: []',
        '  security_concerns: "No"',
      ].join('\n'),
    }),
  };
}
