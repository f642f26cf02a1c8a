import { readFileSync } from 'node:fs';
import type { ForgeKind } from '../../config/settings.ts';
import { packageFile } from '../../core/package-files.ts';
import { addToBitbucket } from './add-to-bitbucket.ts';
import { AUTO_DEVOPS, addToGitLab, checkGitLabJob, type Pipeline } from './add-to-gitlab.ts';
import type { Addition } from './yaml-text.ts';

/** Where a CI job is written, and how. */
export interface JobFile {
  readonly template: string;
  /** The possible paths. The first whose folder holds a file is used; if none does, `newPlace` or the first. */
  readonly places: readonly [string, ...string[]];
  readonly newPlace?: string;
  /** What a new shared file holds before the job. */
  readonly start?: string;
  /** What is left to do for this file to take effect. */
  readonly notes?: readonly string[];
  /** Adds the job to a file that it shares with the rest of the pipeline. */
  readonly addTo?: (existing: string, template: string) => Addition;
  /** What to say about a file that has the job already. */
  readonly checkKept?: (existing: string) => string[];
}

/** How a project on one forge gets its CI job. */
interface Recipe extends JobFile {
  /** What to write while the file is missing, where making it can turn off what runs without one. */
  readonly whenMissing?: Readonly<Record<Pipeline, JobFile>>;
  readonly variablesPage: string;
  /** The name under which the forge's token is stored; null where the job has one of its own. */
  readonly tokenName: string | null;
  readonly steps?: readonly string[];
}

const GITLAB_FILE: JobFile = {
  template: 'gitlab.yml',
  places: ['.gitlab-ci.yml'],
  addTo: addToGitLab,
  checkKept: checkGitLabJob,
};

/** Only GitLab's settings tell whether Auto DevOps is on, and including it on a guess could deploy the project. */
const GITLAB_SIDE_FILE: JobFile = {
  template: 'gitlab.yml',
  places: ['.gitlab/secondlook.yml'],
  notes: [
    "The job does not run yet, since a new .gitlab-ci.yml would turn off Auto DevOps. If your pipeline's file has another name, include .gitlab/secondlook.yml there. Otherwise delete it, and run init again with --pipeline auto-devops, or with --pipeline none if the project has no CI.",
  ],
};

/** A git URL works too, but every job then builds Secondlook before it can review. */
function sourceStep(place: string, ifPrivate: string): string {
  return `Pack Secondlook once, so that no job has to build it: run "npm ci && npm pack" in its folder, upload the tarball to ${place}, and use its URL as SECONDLOOK_SOURCE. If it is private, write https://USER:TOKEN@HOST/PATH, with a token that can only read it, and ${ifPrivate}.`;
}

const ANY_SERVER = 'a web server that the job can reach';

export const RECIPES: Readonly<Record<ForgeKind, Recipe>> = {
  gitlab: {
    ...GITLAB_FILE,
    whenMissing: { 'auto-devops': { ...GITLAB_FILE, start: AUTO_DEVOPS }, none: GITLAB_FILE, other: GITLAB_SIDE_FILE },
    variablesPage: 'Settings > CI/CD > Variables (masked, not protected)',
    tokenName: 'GITLAB_TOKEN',
    steps: [
      'On GitLab.com, project and group tokens need Premium. Without it, use the personal token of an account made for Secondlook.',
      sourceStep("a project's generic package registry", 'mask the variable'),
    ],
  },
  github: {
    template: 'github.yml',
    places: ['.github/workflows/secondlook.yml'],
    variablesPage: 'Settings > Secrets and variables > Actions (SECONDLOOK_SOURCE as a variable, the rest as secrets)',
    tokenName: null,
    steps: [
      'Create no token: the workflow gives its own GITHUB_TOKEN the permissions that it needs.',
      sourceStep(`a public repository's release or ${ANY_SERVER}`, 'store it as a secret, since logs show variables'),
      "If you take pull requests from forks, write a public SECONDLOOK_SOURCE's URL into the workflow: their jobs get no variables.",
    ],
  },
  gitea: {
    template: 'gitea.yml',
    // The server reads only the first of these folders, so making another would switch off the workflows that are there.
    places: [
      '.forgejo/workflows/secondlook.yml',
      '.gitea/workflows/secondlook.yml',
      '.github/workflows/secondlook.yml',
    ],
    newPlace: '.gitea/workflows/secondlook.yml',
    variablesPage: 'Settings > Actions (SECONDLOOK_SOURCE as a variable, the rest as secrets)',
    tokenName: 'SECONDLOOK_TOKEN',
    steps: [
      sourceStep("the server's generic package registry", "store it as a secret, since a fork's job gets variables"),
    ],
  },
  azure: {
    template: 'azure.yml',
    places: ['azure-pipelines.secondlook.yml'],
    variablesPage: "the pipeline's Variables (keys as secrets)",
    tokenName: null,
    steps: [
      'Create no token: the job uses System.AccessToken. In Project settings > Repositories > Security, allow the Build Service "Contribute to pull requests".',
      'Create a pipeline from the new file, and add it to the target branch as an optional Build validation policy.',
      sourceStep(ANY_SERVER, 'make the variable secret'),
    ],
  },
  bitbucket: {
    template: 'bitbucket.yml',
    places: ['bitbucket-pipelines.yml'],
    addTo: addToBitbucket,
    variablesPage: 'Repository settings > Repository variables (keys and the token secured)',
    tokenName: 'BITBUCKET_TOKEN',
    steps: [sourceStep(ANY_SERVER, 'secure the variable')],
  },
  'bitbucket-dc': {
    template: 'Jenkinsfile',
    places: ['Jenkinsfile.secondlook'],
    variablesPage: 'Jenkins (SECONDLOOK_SOURCE as a global variable, the rest as "Secret text" credentials)',
    tokenName: 'BITBUCKET_TOKEN',
    steps: [
      'Create a multibranch job that builds pull requests with the new file as its script path. Give it the behaviour "Skip build status notifications" (a plugin), or it counts as a successful build in merge checks.',
      sourceStep(ANY_SERVER, 'store it as a credential and uncomment its line in the file'),
    ],
  },
};

/** What `init` has settled. Neither text holds a character that a CI system or a shell would act on. */
interface JobChoices {
  /** The model, or null if the user chose none: the job's value would win over the operator's and the repository's. */
  readonly model: string | null;
  readonly language: string | null;
  /** The variables that the model needs. */
  readonly modelVariables: readonly string[];
}

/** By a provider's key, the variables that lead it through a gateway. They go together, or its token would go astray. */
const GATEWAY_VARIABLES: Readonly<Record<string, readonly string[]>> = {
  ANTHROPIC_API_KEY: ['ANTHROPIC_BASE_URL', 'ANTHROPIC_AUTH_TOKEN', 'ANTHROPIC_CUSTOM_HEADERS'],
  OPENAI_API_KEY: ['OPENAI_BASE_URL', 'OPENAI_CUSTOM_HEADERS'],
  CODEX_API_KEY: ['OPENAI_BASE_URL', 'OPENAI_CUSTOM_HEADERS'],
  GEMINI_API_KEY: ['GOOGLE_GEMINI_BASE_URL'],
  SECONDLOOK_API_KEY: ['SECONDLOOK_CUSTOM_HEADERS'],
};

/** Secrets whose names a cloud's sign-in action exports too. An unset secret must not blank what that step has set. */
const EXPORTED_BY_SIGN_IN = /secrets\.(AWS_REGION|GOOGLE_CLOUD_PROJECT|GOOGLE_APPLICATION_CREDENTIALS)\b/g;

export function readTemplate(name: string): string {
  return readFileSync(packageFile(`templates/ci/${name}`), 'utf8');
}

/** Puts the user's choices into a template, which works as it stands with Anthropic's variables as the example. */
export function fillTemplate(name: string, { model, language, modelVariables }: JobChoices): string {
  const chosen: Readonly<Record<string, string | null>> = { MODEL: model, LANGUAGE: language };
  const optional = [...new Set(modelVariables.flatMap((variable) => GATEWAY_VARIABLES[variable] ?? []))];
  const like = (line: string, variable: string): string => line.replaceAll(/ANTHROPIC_\w+/g, variable);
  return readTemplate(name)
    .replace(/# (.*SECONDLOOK_(MODEL|LANGUAGE)(?:: |=))''/g, (example, start, setting) =>
      chosen[setting] ? `${start}'${chosen[setting]}'` : example,
    )
    .replace(/^(.*ANTHROPIC_BASE_URL.*\n)(.*\n).*ANTHROPIC_CUSTOM_HEADERS.*\n/m, (_lines, address, secret) =>
      optional.map((variable) => like(variable.endsWith('_URL') ? address : secret, variable)).join(''),
    )
    .replace(/^ +ANTHROPIC_API_KEY.*\n/m, (line) => modelVariables.map((variable) => like(line, variable)).join(''))
    .replace(EXPORTED_BY_SIGN_IN, '$& || env.$1');
}
