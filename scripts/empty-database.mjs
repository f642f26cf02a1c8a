// Makes the empty database that the service starts from. PGlite's `initdb` takes seconds and about 900 MB of memory,
// which a small container does not have, so it runs here, and once for each version of PGlite.
import { existsSync } from 'node:fs';
import { mkdir, readFile, rename, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { brotliCompressSync, constants } from 'node:zlib';

/** Returns the path of a tar file of the data folder, compressed with Brotli. */
export async function emptyDatabase(root) {
  const { version } = JSON.parse(await readFile(join(root, 'node_modules/@electric-sql/pglite/package.json'), 'utf8'));
  const file = join(root, `node_modules/.cache/secondlook/empty-database-${version}.tar.br`);
  if (existsSync(file)) return file;

  const { PGlite } = await import('@electric-sql/pglite');
  const database = await PGlite.create();
  await database.exec('CHECKPOINT');
  const tar = await (await database.dumpDataDir('none')).arrayBuffer();
  await database.close();
  // The folder holds three copies of one catalogue, which only a wide window sees.
  const params = { [constants.BROTLI_PARAM_QUALITY]: 5, [constants.BROTLI_PARAM_LGWIN]: 24 };
  await mkdir(dirname(file), { recursive: true });
  await writeFile(`${file}.${process.pid}`, brotliCompressSync(tar, { params }));
  await rename(`${file}.${process.pid}`, file);
  return file;
}
