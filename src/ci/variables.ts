import { UsageError } from '../core/errors.ts';
import type { Environment } from '../core/run-scope.ts';
import { COMMIT_ID } from '../git/names.ts';
import type { GitRemote } from '../git/remote.ts';

export function isTrue(value: string | undefined): boolean {
  return value?.toLowerCase() === 'true';
}

/** The variables without those that Azure Pipelines left as `$(NAME)`, which is how it passes on one that is not set. */
export function withoutUnsetMacros(env: Environment): Environment {
  // A container in the job may lack TF_BUILD. Elsewhere, only a variable's own name is surely no real value.
  const isUnset = (name: string, value = ''): boolean =>
    isTrue(env.TF_BUILD) ? /^\$\([\w.-]+\)$/.test(value) : value === `$(${name})`;
  const set = Object.entries(env).filter(([name, value]) => !isUnset(name, value));
  return set.length === Object.keys(env).length ? env : Object.fromEntries(set);
}

/** A variable that the CI system sets, but that a container lacks unless the job passes it on. */
export function requireVariable(env: Environment, name: string): string {
  const value = env[name]?.trim();
  if (value) return value;
  throw new UsageError(`This CI job has no ${name}. Pass it on to Secondlook, or give the pull request's URL.`);
}

export function requireNumber(env: Environment, name: string): number {
  const value = requireVariable(env, name);
  if (/^[1-9]\d{0,14}$/.test(value)) return Number(value);
  throw new UsageError(`${name} is not the number of a pull request. Correct it, or give the pull request's URL.`);
}

/** A web address without credentials or a final slash; null for anything else. */
export function rootUrl(value: string | undefined): string | null {
  const url = value && /^https?:/i.test(value) ? URL.parse(value) : null;
  return url && url.origin + url.pathname.replace(/\/+$/, '');
}

export function remoteAt(url: string, headRef: string, authorization: string | null = null): GitRemote {
  return { url, authorization, headRef: { url, ref: headRef } };
}

/** Commit ids from variables go to git, so anything else is refused. */
export function commitId(value: string | undefined): string | null {
  return value && COMMIT_ID.test(value) ? value : null;
}
