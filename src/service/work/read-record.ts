import { operatorSettings } from '../../config/resolve.ts';
import { readForge } from '../../pull-request/state.ts';
import type { Run } from '../../run/run.ts';
import { findingComments, type PullRequestRecord, toRecord } from '../../stats/record.ts';
import type { Look } from './look.ts';

/** Reads the pull request as `stats` does, so that the dashboard and that command agree. */
export async function readRecord({ forge, project }: Look, { layers, masker }: Run): Promise<PullRequestRecord> {
  const access = await forge.access();
  const reading = await readForge(forge, access, {
    self: access.self,
    botAccounts: operatorSettings(layers).botAccounts,
  });
  const record = toRecord(project, reading, await forge.engagement(findingComments(reading.history)));
  return { ...record, title: masker.mask(record.title) };
}
