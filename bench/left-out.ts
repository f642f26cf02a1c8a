// Lists the files under a folder that count as generated, and the lines that lose a blob, to find written code among them.
// Usage: npx tsx bench/left-out.ts FOLDER [PATTERN_OF_PATHS]
import { lstatSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { hasBlob, LEFT_OUT_LINE, withoutBlobs } from '../src/core/blobs.ts';
import { isText, saysGenerated } from '../src/core/file-content.ts';
import { hasSourceName } from '../src/core/path-kinds.ts';
import { BINARY_PROBE_BYTES, decodeFile, splitLines } from '../src/core/text.ts';

const MAX_FILE_BYTES = 1024 * 1024;
const [folder = '.', wanted = ''] = process.argv.slice(2);
const totals = { files: 0, unreadable: 0, generated: 0, lines: 0, linesWithBlobs: 0 };

for (const path of readdirSync(folder, { recursive: true, encoding: 'utf8' })) {
  if (!hasSourceName(path) || !new RegExp(wanted).test(path)) continue;
  const stats = lstatSync(join(folder, path));
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES) continue;
  const bytes = readFileSync(join(folder, path));
  const text = decodeFile(bytes, 'utf-8');
  totals.files++;
  if (!isText(path, bytes, 'utf-8')) {
    totals.unreadable++;
    console.log(`unreadable ${path}`);
  } else if (saysGenerated(path, text.slice(0, BINARY_PROBE_BYTES))) {
    totals.generated++;
    console.log(`generated ${path}: ${/.*(?:generated|made by).*/i.exec(text)?.[0].slice(0, 120)}`);
  } else {
    const lines = withoutBlobs(splitLines(text));
    const cut = lines.filter(hasBlob);
    totals.lines += lines.length;
    totals.linesWithBlobs += cut.length;
    for (const line of cut.filter((each) => each !== LEFT_OUT_LINE)) {
      const at = line.indexOf('[left-out');
      console.log(`blob ${path}: ${line.slice(Math.max(0, at - 60), at + 60)}`);
    }
  }
}
console.log(totals);
