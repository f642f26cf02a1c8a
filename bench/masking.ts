// Masks every text file under a folder and prints the lines that change, to see how much ordinary code is hidden.
// It prints them as they are written, so run it only on code whose secrets you may see.
// Usage: npx tsx bench/masking.ts FOLDER [PATTERN_OF_PATHS_TO_SKIP]
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { splitLines } from '../src/core/text.ts';
import { createMasker } from '../src/secrets/masker.ts';

const MAX_FILE_BYTES = 200_000;
const [folder = '.', skip = '^\\.git/'] = process.argv.slice(2);
const totals = { files: 0, lines: 0, maskedLines: 0, cpuMs: 0 };

for (const path of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
  if (new RegExp(skip).test(path)) continue;
  const stats = statSync(join(folder, path), { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size > MAX_FILE_BYTES) continue;
  const text = readFileSync(join(folder, path), 'utf8');
  if (text.includes('\0')) continue;
  const start = process.cpuUsage();
  const masked = await createMasker({}).maskFile(path, text);
  totals.cpuMs += process.cpuUsage(start).user / 1000;
  const [lines, shown] = [splitLines(text), splitLines(masked)];
  const changed = lines.filter((line, index) => line !== shown[index]);
  for (const line of changed) console.log(`${path}: ${line.trim().slice(0, 160)}`);
  totals.files++;
  totals.lines += lines.length;
  totals.maskedLines += changed.length;
}
console.log({ ...totals, cpuMs: Math.round(totals.cpuMs) });
