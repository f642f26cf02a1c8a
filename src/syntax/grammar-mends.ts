// Works around the known faults of grammars. One error can cost the outline of the rest of a file.
import type { Node } from 'web-tree-sitter';

type Respelling = readonly [pattern: RegExp, replacement: string];

/** Valid code that a grammar rejects, and what it accepts in its place. Each keeps lines, names and brackets. */
const RESPELLINGS: Readonly<Record<string, readonly Respelling[] | undefined>> = {
  kotlin: [
    [/\bfun interface\b/g, 'interface'],
    [/\b0[bB](?=[01])/g, '0x'],
    // A branch of `when`, which would continue the line above.
    [/^([ \t]{0,80})!?in (?=.{1,200}->)/gm, '$1'],
    // A receiver's package or outer class, as in `Response.Builder.() -> Unit`.
    [/\b(?:\w{1,80}\.){1,8}(?=\w{1,80}\.\(.{0,200}\) ->)/g, ''],
    // A primary constructor under its class's name, where the grammar would end the class. A comment hides the breaks.
    [
      /(\bclass \w{1,200}(?:<.{1,200}>)?)((?:\r?\n[ \t]{0,80}@.{1,200}){0,5}\r?\n[ \t]{0,80})((?:\w{1,10} ){0,2}constructor\()/g,
      '$1/*$2*/$3',
    ],
  ],
  swift: [
    // Conditional compilation, which the grammar knows only between statements. Every branch is read.
    [/^[ \t]{0,80}#(?:if|elseif|else|endif|error|warning)\b.*/gm, ''],
    [/\bnonisolated\(unsafe\)/g, 'nonisolated'],
    [/(: |-> )sending (?=[\w([@])/g, '$1'],
    // The empty tuple as an argument.
    [/(?<=\(|[,:] )\(\)(?=[,)])/g, 'Void'],
  ],
};

export function respelled(code: string, grammar: string): string {
  return (RESPELLINGS[grammar] ?? []).reduce(
    (text, [pattern, replacement]) => text.replace(pattern, replacement),
    code,
  );
}

/** Brackets that a grammar has closed by itself without reporting an error, as Perl's does at the end of a statement. */
export function suppliedBrackets(root: Node, grammar: string): Node[] {
  const closers = grammar === 'perl' ? root.descendantsOfType([')', ']', '}']) : [];
  return closers.filter(({ startIndex, endIndex, isMissing }) => startIndex === endIndex && !isMissing);
}

/** The whole function that makes the Swift scanner's state: `return calloc(0, 4)`. */
const EMPTY_ALLOCATION = [0x08, 0x00, 0x41, 0x00, 0x41, 0x04, 0x10, 0x00, 0x0b];
const COUNT_OFFSET = 3;

/**
 * Mends a grammar's WebAssembly in place. Swift's (0.7.1) allocates no room for its state, and so starts from whatever an
 * earlier parse left there: it then fails on every `#`, and takes seven times as long.
 */
export function mended(wasm: Buffer, grammar: string): Buffer {
  const at = grammar === 'swift' ? wasm.indexOf(Buffer.from(EMPTY_ALLOCATION)) : -1;
  if (at >= 0) wasm[at + COUNT_OFFSET] = 1;
  return wasm;
}
