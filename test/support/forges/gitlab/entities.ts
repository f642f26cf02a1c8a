import { USERS } from '../fake-server.ts';
import type { Refs } from './positions.ts';
import {
  type Account,
  type Discussion,
  type Instance,
  type MergeRequest,
  type Note,
  type Project,
  writtenNotes,
} from './state.ts';

const GHOST = { id: 2, login: 'ghost' };

export function userJson(account: Account | null) {
  const { id, login } = account ?? GHOST;
  return { id, username: login, name: login, state: 'active' };
}

export function projectJson(instance: Instance, project: Project) {
  return {
    id: project.id,
    path_with_namespace: project.path,
    web_url: `${instance.externalUrl}/${project.path}`,
    http_url_to_repo: `${instance.externalUrl}/${project.path}.git`,
    default_branch: 'main',
    visibility: project.visibility,
    issues_access_level: project.accessLevels.issues,
    merge_requests_access_level: project.accessLevels.merge_requests,
    archived: project.archived,
    empty_repo: project.isEmpty ?? false,
    only_allow_merge_if_all_discussions_are_resolved: project.threadsBlockMerge,
  };
}

/** As in lists, which leave out `diff_refs`. */
export function basicMergeRequestJson(mergeRequest: MergeRequest, refs: Refs | undefined = mergeRequest.versions[0]) {
  const { instance, project, fields, state, closedAt, iid } = mergeRequest;
  const draft = /^(?:\[draft\]|\(draft\)|draft:)/i.test(fields.title);
  return {
    id: project.id * 1000 + iid,
    iid,
    project_id: project.id,
    title: fields.title,
    description: fields.description,
    state,
    draft,
    work_in_progress: draft,
    author: userJson(USERS.dev),
    labels: mergeRequest.labels,
    source_branch: fields.branch,
    target_branch: mergeRequest.targetBranch,
    source_project_id: fields.fork ? project.id + 500 : project.id,
    target_project_id: project.id,
    sha: refs?.head_sha ?? null,
    web_url: `${instance.externalUrl}/${project.path}/-/merge_requests/${iid}`,
    references: { short: `!${iid}`, full: `${project.path}!${iid}` },
    created_at: mergeRequest.createdAt,
    updated_at: mergeRequest.updatedAt,
    merged_at: state === 'merged' ? closedAt : null,
    closed_at: state === 'closed' ? closedAt : null,
    merge_commit_sha: mergeRequest.mergeCommit,
    squash_commit_sha: null,
    discussion_locked: mergeRequest.locked || null,
    user_notes_count: mergeRequest.discussions.flatMap(writtenNotes).length,
    blocking_discussions_resolved: !mergeRequest.blocksMerge,
  };
}

export function mergeRequestJson(mergeRequest: MergeRequest) {
  const [refs = null] = mergeRequest.builtVersions();
  const { instance, project, pipelineSha: sha } = mergeRequest;
  const head_pipeline = sha && {
    id: 1,
    sha,
    project_id: project.id,
    web_url: `${instance.externalUrl}/${project.path}/-/pipelines/1`,
  };
  return { ...basicMergeRequestJson(mergeRequest, refs), diff_refs: refs, head_pipeline, ...mergeRequest.overrides };
}

export function noteJson(discussion: Discussion, note: Note) {
  const resolvable = !discussion.individual && !note.system;
  const threadType = discussion.position ? 'DiffNote' : 'DiscussionNote';
  const resolution = {
    resolved: note.resolvedBy !== null,
    resolved_by: note.resolvedBy && userJson(note.resolvedBy),
    resolved_at: note.resolvedAt ?? null,
  };
  return {
    id: note.id,
    type: discussion.individual ? null : threadType,
    body: note.body,
    author: userJson(note.author),
    system: note.system,
    internal: note.internal,
    created_at: note.createdAt,
    updated_at: note.updatedAt,
    noteable_type: 'MergeRequest',
    commands_changes: {},
    resolvable,
    ...(resolvable && resolution),
    ...(discussion.position && {
      position: { old_line: null, new_line: null, line_range: null, ...discussion.position },
    }),
  };
}

export function discussionJson(discussion: Discussion) {
  const notes = discussion.notes.map((note) => noteJson(discussion, note));
  return { id: discussion.id, individual_note: discussion.individual, notes };
}

/** Rows are hidden after paging, so a page may be short or empty without being the last. */
export function page(c, rows, toJson, isVisible = (_row) => true) {
  const size = Math.min(Number(c.req.query('per_page') ?? 20), 100);
  const number = Number(c.req.query('page') ?? 1);
  const shown = rows.slice((number - 1) * size, number * size).filter(isVisible);
  const next = number * size < rows.length ? String(number + 1) : '';
  return c.json(
    shown.map((row) => toJson(row)),
    200,
    { 'x-page': String(number), 'x-next-page': next, 'x-total': String(rows.length) },
  );
}
