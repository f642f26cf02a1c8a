import { fromMarkdown } from 'mdast-util-from-markdown';

const COMMANDS =
  `approve unapprove submit_review merge close reopen rebase target_branch title label unlabel relabel ready
  draft assign unassign assign_reviewer reviewer request_review lock unlock milestone award react todo done subscribe
  unsubscribe estimate spend cc copy_metadata shrug tableflip`.split(/\s+/);
const COMMAND = new RegExp(`^/(?:${COMMANDS.join('|')})(?:\\s|$)`, 'i');
const MAX_CONTEXT_LINES = 100;

const descendants = (node) => [node, ...(node.children ?? []).flatMap(descendants)];

/** What GitLab makes of a note: the text that it stores, the quick actions that it runs, and whom it notifies. */
export function interpretNote(raw: string) {
  const text = raw.replaceAll('\r', '');
  const tree = fromMarkdown(text);
  const paragraphs = tree.children.filter((node) => node.type === 'paragraph').map((node) => node.position);
  const isCommand = (line: string, index: number) =>
    COMMAND.test(line) && paragraphs.some(({ start, end }) => start.line <= index + 1 && index + 1 <= end.line);
  const lines = text.split('\n');
  const prose = descendants(tree)
    .filter((node) => node.type === 'text' || node.type === 'html')
    .map((node) => node.value.replace(/<!--.*?-->|<code>.*?<\/code>/gs, ''));
  return {
    body: lines
      .filter((line, index) => !isCommand(line, index))
      .join('\n')
      .trimEnd(),
    commands: lines.filter(isCommand),
    mentions: prose.flatMap((value) => value.match(/(?<!\w)@\w[\w./-]*/g) ?? []),
  };
}

export function readSuggestions(body: string) {
  return descendants(fromMarkdown(body))
    .filter((node) => node.type === 'code' && /^suggestion(?::|$)/.test(node.lang ?? ''))
    .map((node) => {
      const [, above = 0, below = 0] = /^suggestion:(?:-(\d+))?(?:\+(\d+))?$/.exec(node.lang) ?? [];
      return {
        above: Math.min(Number(above), MAX_CONTEXT_LINES),
        below: Math.min(Number(below), MAX_CONTEXT_LINES),
        clamped: Math.max(Number(above), Number(below)) > MAX_CONTEXT_LINES,
        lines: node.value === '' ? [] : node.value.split('\n'),
      };
    });
}

/** Only the last replaced line's ending is restored, as on GitLab. */
export function applySuggestion(content: string, line: number, body: string): string {
  const [suggestion] = readSuggestions(body);
  if (!suggestion) throw new Error('The note has no suggestion');
  const lines = content.split(/(?<=\n)/);
  const from = Math.max(line - suggestion.above, 1);
  const to = Math.min(line + suggestion.below, lines.length);
  const ending = /\r?\n$/.exec(lines[to - 1])?.[0] ?? '';
  const replacement = suggestion.lines.length > 0 ? suggestion.lines.join('\n') + ending : '';
  return [...lines.slice(0, from - 1), replacement, ...lines.slice(to)].join('');
}
