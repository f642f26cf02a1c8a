import { posix } from 'node:path';
import { remember } from '../../core/collections.ts';
import type { Guide } from '../../core/guide.ts';
import { shorten } from '../../core/text.ts';
import { marker } from './marker.ts';
import type { Briefing, Payload } from './payloads.ts';

/** The briefing's share of the longest comment that the forge takes. It never takes room from findings or notes. */
const BRIEFING_SHARE = 0.12;
const SHORT_QUOTE_LENGTH = 120;

/** Each step gives up more than the one before. What is lost of a guide's files comes back as "other files". */
const CUTS: ReadonlyArray<(briefing: Briefing) => Briefing> = [
  (briefing) => ({ ...briefing, guide: briefing.guide && withFolders(briefing.guide) }),
  ...[200, 50, 15].map((count) => (briefing: Briefing) => ({
    ...briefing,
    guide: briefing.guide && withFirstPaths(briefing.guide, count),
  })),
  (briefing) => ({
    ...briefing,
    failedChecks: briefing.failedChecks?.map(({ name }) => ({ name, description: '', url: null })),
    tickets: briefing.tickets?.map((ticket) => ({
      ...ticket,
      requirements: ticket.requirements.map((it) => ({
        ...it,
        quote: shorten(it.quote, SHORT_QUOTE_LENGTH),
        note: '',
      })),
    })),
  }),
  ({ guide: _, ...briefing }) => briefing,
  ({ failedChecks, checked }) => ({ failedChecks, checked, checkFailed: true }),
];

/** Adds the guide, the requirements and the failed checks to a summary's state, as far as there is room. */
export function withBriefing(payload: Payload<'summary'>, whole: Briefing, maxLength: number): Payload<'summary'> {
  if (!whole.guide && !whole.checked && !whole.tickets?.length && !whole.failedChecks?.length) return payload;
  const room = marker('summary', payload).length + maxLength * BRIEFING_SHARE;
  let briefing = whole;
  for (const cut of CUTS) {
    if (marker('summary', { ...payload, briefing }).length <= room) break;
    briefing = cut(briefing);
  }
  return { ...payload, briefing };
}

/** Writes a folder in place of its files, where they are all in one group. */
function withFolders(guide: Guide): Guide {
  const foldersOf = (path: string): string[] =>
    posix
      .dirname(path)
      .split('/')
      .flatMap((name, index, names) => (name === '.' ? [] : `${names.slice(0, index + 1).join('/')}/`));
  const groupsIn = new Map<string, Set<unknown>>();
  for (const group of guide.groups) {
    for (const folder of group.paths.flatMap(foldersOf)) remember(groupsIn, folder, () => new Set()).add(group);
  }
  const widest = (path: string): string => foldersOf(path).find((folder) => groupsIn.get(folder)?.size === 1) ?? path;
  return {
    ...guide,
    groups: guide.groups.map((group) => ({ ...group, paths: [...new Set(group.paths.map(widest))] })),
  };
}

function withFirstPaths(guide: Guide, count: number): Guide {
  return { ...guide, groups: guide.groups.map((group) => ({ ...group, paths: group.paths.slice(0, count) })) };
}
