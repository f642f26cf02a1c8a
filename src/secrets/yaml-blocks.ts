import { isSecretItem, keyedSecret } from './assignments.ts';
import { type Key, keyStrength } from './key-names.ts';
import { isSecretEntry } from './nested-values.ts';
import { literalAt, matchAt, type SecretSpan, type Span, shifted, valueSpan } from './scanning.ts';
import { isSecretValue, isStandIn } from './secret-values.ts';

interface Block extends Key {
  readonly indent: number;
  /** The block's key is weak evidence, so it does not take over from a block around it. */
  readonly isWeak?: boolean;
  /** Where the secret is in a line of the block; null when it holds none. */
  readonly secretIn: (content: string, isFirst: boolean) => Span | null;
}

const OPENS_BLOCK =
  /^(?<lead>(?:- )?)["']?(?<name>[\w.-]{1,100})["']?:(?<scalar> +(?:!\w+ +)?[|>][+\d-]{0,2})?(?: +#.*)?$/;
const ITEM_OR_ENTRY =
  /(?<dash>- +)?(?:["']?(?<child>[\w.@-]{1,100})["']?: +)?(?![#[{&*!|>])(?<quote>["']?)(?<value>(?<=["'])[^"']+|\S+?)(?<!:)\k<quote>(?: +#.*)?$/dy;
/** The fields of a service account's JSON that say whose it is. */
const DESCRIBING_FIELD = /^"(?:type|project_id|private_key_id|client_(?:id|email)|\w{1,40}_ur[il])": "[^"]*",?$/;
const ENTRY_KEY = /^[\w.-]{1,200}: +/;

/**
 * Values that only indentation ties to their key: block scalars, lists, mappings and the data of a Kubernetes Secret.
 * It reads lines and uses no parser, since hunks and templates are not valid YAML.
 */
export function findYamlBlockSecrets(text: string): SecretSpan[] {
  const spans: SecretSpan[] = [];
  // The items of a Kubernetes List are read as documents of their own.
  const item = /^items:\r?\n( {0,8}- )(?=apiVersion|kind)/m.exec(text)?.[1];
  for (const document of text.matchAll(new RegExp(`[^]+?(?:\\n---|$${item ? `|\\n(?=${item})` : ''})`, 'g'))) {
    // `data` belongs to a Secret when it stands as far in as that `kind` does, which in a List is not at the margin.
    const secretIndent = /^( {0,20}(?:- )?)kind: ["']?Secret\b/m.exec(document[0])?.[1]?.length;
    let block: Block | null = null;
    let previous: Block | null = null;
    for (const line of document[0].matchAll(/^([ \t]*)(\S.*)/gm)) {
      const [indent, content] = [line[1]?.length ?? 0, line[2]?.trimEnd() ?? ''];
      // A list may stand at its key's own indentation.
      if (block === null || indent + (content.startsWith('- ') ? 1 : 0) <= block.indent) {
        block = openBlock(content, indent, secretIndent);
        continue;
      }
      const span = block.secretIn(content, block !== previous);
      if (!content.startsWith('#')) previous = block;
      if (span) spans.push(keyedSecret(block, text, shifted(span, document.index + line.index + indent)));
      else if (block.secretIn !== secretData) block = innerBlock(block, content, indent);
    }
  }
  return spans;
}

function innerBlock(outer: Block, content: string, indent: number): Block {
  const inner = openBlock(content, indent);
  return inner === null || (inner.isWeak && !outer.isWeak) ? outer : inner;
}

function openBlock(content: string, indent: number, secretIndent?: number): Block | null {
  const { lead = '', name = '', scalar } = OPENS_BLOCK.exec(content)?.groups ?? {};
  const place = indent + lead.length;
  if (place === secretIndent && /^(?:data|stringData)$/.test(name))
    return { name: 'Secret', strength: 'sure', indent: place, secretIn: secretData };
  const strength = keyStrength(name);
  if (strength === null) return null;
  const block = { name, strength, indent: place };
  const isWeak = strength === 'possible';
  if (!scalar) return { ...block, isWeak, secretIn: (line, isFirst) => secretUnder(block, line, isFirst) };
  if (isWeak) return null;
  return {
    ...block,
    secretIn: (line) =>
      isStandIn(line) || line.startsWith('-----') || DESCRIBING_FIELD.test(line)
        ? null
        : { start: 0, end: line.length },
  };
}

function secretUnder(key: Key, line: string, isFirst: boolean): Span | null {
  const match = matchAt(ITEM_OR_ENTRY, line, 0);
  if (!match) return null;
  const { dash, child, value = '' } = match.groups ?? {};
  if (child) return isSecretEntry(key, child, value, 'yaml') ? valueSpan(match) : null;
  // Further down, a word alone on its line is the end of a description.
  const isSecret =
    dash || !(isFirst || /\d/.test(value)) ? isSecretItem(key, value) : isSecretValue(key, value, 'yaml');
  return isSecret ? valueSpan(match) : null;
}

function secretData(line: string): Span | null {
  const from = ENTRY_KEY.exec(line)?.[0].length ?? 0;
  const hasNoValue = line.startsWith('#') || line.startsWith('-----') || /^[\w.-]+:(?:$| [|>])/.test(line);
  if (hasNoValue || isStandIn(line.slice(from))) return null;
  const quoted = literalAt(line, from);
  if (quoted?.next !== line.length) return { start: from, end: line.length };
  return isStandIn(quoted.value) ? null : quoted;
}
