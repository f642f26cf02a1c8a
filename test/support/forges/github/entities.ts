import type { Account, Note, Pull, Review } from './state.ts';

const GHOST: Account = { id: 10137, login: 'ghost', type: 'User' };

export function listedPullJson(pull: Pull) {
  const { repository, fields } = pull;
  const repo = { id: repository.id, full_name: repository.fullName };
  return {
    number: pull.number,
    html_url: pull.url,
    state: pull.closedAt ? 'closed' : 'open',
    locked: pull.locked,
    title: fields.title,
    body: fields.body,
    draft: fields.draft ?? false,
    labels: pull.labels.map((name) => ({ name })),
    user: pull.author,
    created_at: pull.createdAt,
    updated_at: pull.updatedAt,
    closed_at: pull.closedAt,
    // Before the merge, a test merge.
    merge_commit_sha: pull.mergeCommit ?? 'e'.repeat(40),
    // A fork may have been deleted.
    head: { ref: fields.branch, sha: pull.head, repo: fields.fork ? null : repo },
    base: { ref: 'main', sha: pull.bases.values().next().value, repo },
  };
}

export const pullJson = (pull: Pull) => ({ ...listedPullJson(pull), merged: pull.mergeCommit !== null });

export function noteJson(pull: Pull, note: Note) {
  const count = (content: string) => note.reactions.filter((reaction) => reaction === content).length;
  return {
    id: note.id,
    user: note.author ?? GHOST,
    body: note.body,
    html_url: noteUrl(pull, note),
    created_at: note.createdAt,
    updated_at: note.updatedAt,
    reactions: { total_count: note.reactions.length, '+1': count('+1'), '-1': count('-1') },
  };
}

export function noteUrl(pull: Pull, note: Note | Review): string {
  if ('state' in note) return `${pull.url}#pullrequestreview-${note.id}`;
  return `${pull.url}#${note.review ? 'discussion_r' : 'issuecomment-'}${note.id}`;
}

export function reviewJson({ id, author, body, state, createdAt }: Review) {
  return {
    id,
    node_id: `PRR_${id}`,
    user: author,
    body,
    state,
    ...(state !== 'PENDING' && { submitted_at: createdAt }),
  };
}

export function filesJson(pull: Pull) {
  return pull.diff().map(({ newPath, hunks }) => {
    const patch = hunks.flatMap((rows) => {
      const span = (side: 'old' | 'new') => {
        const count = rows.filter((row) => row[`${side}Line`] !== null).length;
        return rows[0][`${side}Counter`] + (count === 1 ? '' : `,${count}`);
      };
      const sign = { added: '+', removed: '-', context: ' ' };
      return [`@@ -${span('old')} +${span('new')} @@`, ...rows.map(({ kind, text }) => sign[kind] + text)];
    });
    return { filename: newPath, ...(!pull.instance.withoutPatch.test(newPath) && { patch: patch.join('\n') }) };
  });
}
