import type { Nodes, Root } from 'mdast';

export async function parseMarkdown(text: string): Promise<Root> {
  const { fromMarkdown } = await import('mdast-util-from-markdown');
  return fromMarkdown(text);
}

export function descendants(node: Nodes): Nodes[] {
  return 'children' in node ? node.children.flatMap((child) => [child, ...descendants(child)]) : [];
}

export function sourceOf(node: Nodes, text: string): string {
  return text.slice(node.position?.start.offset, node.position?.end.offset);
}

const FRONT_MATTER = /^\s*---[^\S\n]*\n(?<fields>.*?)^(?:---|\.\.\.)[^\S\n]*$/ms;

export interface FrontMatter {
  readonly isPresent: boolean;
  /** The text after the front matter. */
  readonly body: string;
  /** A field's values, whether it is a list or one text with commas. The name may be in any letter case. */
  list(name: string): string[];
  /** A field's first value, in lower case; empty if there is none. */
  word(name: string): string;
}

/** Reads front matter with no YAML parser, since Cursor writes `globs: *.ts,*.tsx` unquoted and people copy that. */
export function frontMatterOf(text: string): FrontMatter {
  const found = text.trimStart().startsWith('---') ? FRONT_MATTER.exec(text.trimStart()) : null;
  const match = found?.index === 0 ? found : null;
  const lines = (match?.groups?.fields ?? '')
    .replace(/[“”]/g, '"')
    .replace(/[‘’]/g, "'")
    .split('\n')
    .map((line) => line.replace(/(?:^|\s)#.*/, '').trimEnd())
    .filter(Boolean);
  const margin = lines[0]?.search(/\S/) ?? 0;
  const fields = new Map<string, string[]>();
  let values: string[] = [];
  for (const line of lines) {
    const [, name, value = ''] = /^["']?([a-z][\w-]*)["']?\s*:(.*)/i.exec(line.slice(margin)) ?? [];
    if (name !== undefined) {
      values = [];
      fields.set(name.toLowerCase(), values);
    }
    values.push(name === undefined ? line.replace(/^\s*-\s*/, '') : value.replace(/^\s*[|>][+-]?$/, ''));
  }
  const list = (name: string): string[] => itemsOf(fields.get(name.toLowerCase())?.join(',') ?? '');
  return {
    isPresent: match !== null,
    body: text.trimStart().slice(match?.[0].length ?? 0),
    list,
    word: (name) => list(name)[0]?.toLowerCase() ?? '',
  };
}

function itemsOf(value: string): string[] {
  const inner = value.trim().replace(/^,*\s*\[(.*)\]$/s, '$1');
  return splitGlobs(inner).filter((item) => !['null', '~'].includes(item));
}

/** Splits `*.{ts,tsx}, docs/**` at the commas outside braces, which may be nested. */
export function splitGlobs(list: string): string[] {
  const globs: string[] = [];
  let depth = 0;
  for (const part of list.split(',')) {
    globs.push(depth > 0 ? `${globs.pop()},${part}` : part);
    depth = Math.max(0, depth + part.split('{').length - part.split('}').length);
  }
  return globs.map((glob) => glob.trim().replace(/^["']|["']$/g, '')).filter((glob) => glob !== '');
}
