import { forProject, operatorSettings } from '../config/resolve.ts';
import type { Settings } from '../config/settings.ts';
import type { Cap } from '../core/reason.ts';
import type { ServeOptions } from './options.ts';
import type { Service } from './service.ts';

/** Months come first: when both are used up, the month says how long the wait is. */
const KINDS = [
  { period: 'month', unit: 'costUsd', own: 'maxMonthlyCost', total: 'maxTotalMonthlyCost' },
  { period: 'month', unit: 'tokens', own: 'maxMonthlyTokens', total: 'maxTotalMonthlyTokens' },
  { period: 'day', unit: 'costUsd', own: 'maxDailyCost', total: 'maxTotalDailyCost' },
  { period: 'day', unit: 'tokens', own: 'maxDailyTokens', total: 'maxTotalDailyTokens' },
] as const;

/** The caps on all projects together. */
export function serviceCaps(options: ServeOptions): Cap[] {
  return KINDS.flatMap(({ period, unit, total }) => {
    const limit = options[total];
    return limit === undefined ? [] : { scope: 'service', period, unit, limit, name: flagOf(total) };
  });
}

/**
 * Every cap that binds a project. Under a cap of the service, a project with no cap of its own of that kind gets a
 * share, so that it cannot use up what the others need.
 */
export function capsFor({ options, layers }: Pick<Service, 'options' | 'layers'>, project: string): Cap[] {
  const totals = serviceCaps(options);
  const entry = operatorSettings(forProject(layers, project));
  return KINDS.flatMap(({ period, unit, own }): Cap[] => {
    const total = totals.filter((cap) => cap.period === period && cap.unit === unit);
    const limit = entry[own] ?? options[own];
    const name = entry[own] === null ? flagOf(own) : `${own} in "projects"`;
    if (limit !== undefined) return [{ scope: 'project', period, unit, limit, name }, ...total];
    return [...total.flatMap((cap) => shareOf(cap, options.maxProjectShare)), ...total];
  });
}

export function hasCapInDollars(options: ServeOptions, settings: Settings): boolean {
  return KINDS.some(
    ({ unit, own, total }) => unit === 'costUsd' && (settings[own] ?? options[own] ?? options[total]) !== undefined,
  );
}

function shareOf(cap: Cap, percent: number): Cap[] {
  if (percent === 100 || cap.limit === 0) return [];
  const part = (cap.limit * percent) / 100;
  const name = `${cap.name} × ${flagOf('maxProjectShare')}`;
  return [{ ...cap, scope: 'share', limit: cap.unit === 'tokens' ? Math.floor(part) : part, name }];
}

function flagOf(key: keyof ServeOptions): string {
  return `--${key.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
}
