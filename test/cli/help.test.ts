import { build } from 'esbuild';
import { expect, test } from 'vitest';
import { SETTINGS } from '../../src/config/settings.ts';
import { runCli } from '../support/cli.ts';

test('--help loads no library but commander', async () => {
  const { metafile } = await build({
    entryPoints: ['src/cli/main.ts'],
    bundle: true,
    write: false,
    metafile: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
  });
  const loaded = new Set(['src/cli/main.ts']);
  for (const file of loaded) {
    for (const { path, kind } of metafile.inputs[file]?.imports ?? []) {
      if (kind === 'import-statement') loaded.add(path);
    }
  }
  expect([...loaded].filter((path) => !/^(src\/|node:|package\.json)/.test(path))).toEqual(['commander']);
});

test('--help lists the flags of the settings, with their declared defaults', async () => {
  const help = (await runCli(['review', '--help'], {})).stdout.replace(/\s+/g, ' ');
  expect(Object.values(SETTINGS).filter(({ flag }) => flag && !help.includes(flag.help))).toEqual([]);
  expect(help).toContain(
    `--min-confidence <0-100> least confidence to comment (default: ${SETTINGS.minConfidence.default})`,
  );
});
