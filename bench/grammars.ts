// Parses a folder's files, and prints for each grammar the share with syntax errors and what the outlines hold.
// Usage: npx tsx bench/grammars.ts FOLDER... [--list]
import { readdirSync, readFileSync } from 'node:fs';
import { extname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { remember } from '../src/core/collections.ts';
import { sourceOf } from '../src/syntax/languages.ts';
import { outlineOf } from '../src/syntax/outline.ts';
import { findSyntaxErrors } from '../src/syntax/parser.ts';

const { positionals, values } = parseArgs({ allowPositionals: true, options: { list: { type: 'boolean' } } });

for (const folder of positionals) {
  const totals = new Map<string, { files: number; broken: number; lines: number; definitions: number; ms: number }>();
  for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
    if (!entry.isFile()) continue;
    const path = join(entry.parentPath, entry.name);
    const text = readFileSync(path, 'utf8');
    const source = sourceOf(path, text);
    if (!source) continue;
    const start = process.cpuUsage();
    const outline = await outlineOf(path, text);
    const kind = source.isComponent ? extname(path).slice(1) : source.grammar;
    const total = remember(totals, kind, () => ({ files: 0, broken: 0, lines: 0, definitions: 0, ms: 0 }));
    total.ms += process.cpuUsage(start).user / 1000;
    total.files += 1;
    total.lines += text.split('\n').length;
    total.definitions += outline?.definitions.filter(({ names }) => names.length > 0).length ?? 0;
    if (outline && !outline.hasSyntaxErrors) continue;
    total.broken += 1;
    if (!values.list) continue;
    const line = (await findSyntaxErrors(path, text))?.[0]?.line;
    console.log(line ? `${path}:${line}: ${text.split('\n')[line - 1]?.trim().slice(0, 100)}` : `${path}: not parsed`);
  }
  for (const [kind, { files, broken, lines, definitions, ms }] of totals) {
    const share = ((100 * broken) / files).toFixed(1);
    console.log(
      `${folder} ${kind}: ${broken} of ${files} files with errors (${share}%), ${lines} lines, ${definitions} definitions, ${Math.round(ms)} ms`,
    );
  }
}
