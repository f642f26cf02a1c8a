export interface Span {
  readonly start: number;
  readonly end: number;
}

export interface SecretSpan extends Span {
  /**
   * A `credential` is known by its key or its position. A `guess` may be something else, and is hidden to be safe.
   * `own` is a secret of this process.
   */
  readonly kind: 'token' | 'private-key' | 'credential' | 'guess' | 'own';
  /** The issuer of a token, or the key or command that holds a credential. Never any of the secret itself. */
  readonly name: string;
}

export function credential({ start, end }: Span, name: string): SecretSpan {
  return { start, end, kind: 'credential', name };
}

/** Moves a span from a part of a text, which starts at `offset`, to the whole text. */
export function shifted<T extends Span>(span: T, offset: number): T {
  return { ...span, start: span.start + offset, end: span.end + offset };
}

/** Where a match's group `value` lies. The pattern needs the `d` flag. */
export function valueSpan(match: RegExpMatchArray): Span {
  const [start, end] = match.indices?.groups?.value ?? [0, 0];
  return { start, end };
}

/** Runs a sticky pattern at one place, or a global one from there on. */
export function matchAt(pattern: RegExp, text: string, index: number): RegExpExecArray | null {
  pattern.lastIndex = index;
  return pattern.exec(text);
}

/** At most `length` characters of the line, up to `index`. */
export function lineBefore(text: string, index: number, length: number): string {
  const before = text.slice(Math.max(0, index - length), index);
  return before.slice(before.lastIndexOf('\n') + 1);
}

/** A value as it is written. `start` and `end` leave out its quotes, and `next` is the place after them. */
export interface Literal extends Span {
  readonly value: string;
  readonly next: number;
}

/**
 * How a string opens: Perl's `q{`, Ruby's `%q(`, Elixir's `~s(`, raw strings of Rust and C++, Lua's `[[`, SQL's `$$`,
 * then plain quotes.
 */
const OPENING =
  /(?:qq?|%[qQ]|~[sS])[{([</|!]|%[({](?!\w{1,20}:\w{1,40}\})|b?r#"|#"(?=[^"\n]{1,100}"#)|R"\(|\[\[(?![\s"'[{])|\$\$|(?:[bBrRuUf]{1,2}|u8|[@LNE$]|<<)?(?:"""|'''|\\?["'`])/y;
const CLOSERS: Readonly<Record<string, string>> = { '{': '}', '(': ')', '[': ']', '<': '>' };
const MAX_BRACKETED_LENGTH = 200;
/** A string's body, by its quote. SQL, YAML and Visual Basic write a quote inside a string twice. */
const QUOTED: ReadonlyMap<string, RegExp> = new Map([
  ['"', /(?:[^"\\\r\n]|\\.|(?<!")""(?=\w))*(?=")/y],
  ["'", /(?:[^'\\\r\n]|\\.|(?<!')''(?=\w))*(?=')/y],
  ['`', /(?:[^`\\\r\n]|\\.)*(?=`)/y],
]);

/** The string literal of one line that starts at `index`, in any common language's quoting. */
export function literalAt(text: string, index: number): Literal | null {
  const opening = matchAt(OPENING, text, index)?.[0];
  if (opening === undefined) return null;
  const start = index + opening.length;
  const closer = closerOf(opening);
  const escaped = QUOTED.get(closer);
  // A raw string may end in a backslash, so a string that does not close with escapes is read without them.
  const value = (escaped && matchAt(escaped, text, start)?.[0]) ?? upTo(closer, text, start);
  return value === null
    ? null
    : { start, end: start + value.length, value, next: start + value.length + closer.length };
}

function closerOf(opening: string): string {
  if (opening.endsWith('#"')) return '"#';
  if (opening === 'R"(') return ')"';
  if (opening === '[[') return ']]';
  const last = /(?:"""|'''|\\?["'`]|\$\$|.)$/.exec(opening)?.[0] ?? '';
  return CLOSERS[last] ?? last;
}

function upTo(closer: string, text: string, start: number): string | null {
  const window = text.slice(start, start + MAX_BRACKETED_LENGTH * closer.length);
  const value = window.slice(0, Math.max(0, window.indexOf(closer)));
  return window.includes(closer) && !/[\r\n]/.test(value) ? value : null;
}

/**
 * The value that a sticky pattern leads to at `index`: its group `value`, which must end the match, or if it has none,
 * the string literal after the match.
 */
export function valueAt(pattern: RegExp, text: string, index: number): Literal | null {
  const match = matchAt(pattern, text, index);
  if (!match) return null;
  const end = match.index + match[0].length;
  const value = match.groups?.value;
  return value === undefined ? literalAt(text, end) : { start: end - value.length, end, value, next: end };
}

const MAX_ARGUMENTS_LENGTH = 1000;
/** What may stand before a literal that is a whole argument: a label, or a conversion. */
const ARGUMENT_START =
  /\s{0,200}(?:(?:\/\/|#) .{0,200}\s{1,200}|\/\*.{0,100}?\*\/\s{0,200})?(?:\w{1,30}: ?|(?:Some|String::from|\[\]byte|new String|Buffer\.from|MD5|md5|SHA[12]?|crypt|PASSWORD)\((?=["']))?/y;
const PLAIN_CODE = /[^"'`,()[\]{}]{1,200}/y;

export interface Arguments {
  /** Each argument's literal; null for one that is other code. */
  readonly items: ReadonlyArray<Literal | null>;
  /** How each argument starts: a literal's value, or other code up to its first bracket. */
  readonly heads: readonly string[];
  /** The offset after the closing bracket, or where reading stopped. */
  readonly end: number;
}

/** The arguments of a call whose bracket ends before `index`. */
export function argumentsAt(text: string, index: number): Arguments {
  const items: Array<Literal | null> = [];
  const heads: string[] = [];
  let [at, depth, isAtStart] = [index, 0, true];
  while (at < Math.min(text.length, index + MAX_ARGUMENTS_LENGTH) && depth >= 0) {
    if (isAtStart) {
      const lead = matchAt(ARGUMENT_START, text, at)?.[0] ?? '';
      at += lead.length;
      if (text[at] === ')') return { items, heads, end: at + 1 };
      if (lead.endsWith('(')) depth++;
    }
    const literal = literalAt(text, at);
    if (isAtStart) {
      items.push(literal);
      heads.push(literal?.value ?? matchAt(PLAIN_CODE, text, at)?.[0].trim() ?? '');
    }
    const sign = literal ? '' : text.charAt(at);
    if (/[([{]/.test(sign)) depth++;
    if (/[)\]}]/.test(sign)) depth--;
    isAtStart = sign === ',' && depth === 0;
    at = literal?.next ?? at + (matchAt(PLAIN_CODE, text, at)?.[0].length ?? 1);
  }
  return { items, heads, end: at };
}
