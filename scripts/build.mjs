// Bundles the source with its `devDependencies`, which halves start-up time and keeps a CI job's install small.
// `dependencies` lists only the packages that load their own files at run time and so cannot be bundled.
import { copyFile, mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { build, transform } from 'esbuild';
import { bytecodeFile, scriptOf } from '../bin/bytecode.js';
import { emptyDatabase } from './empty-database.mjs';
import { billOfMaterials, bundledPackages, copiedGrammars, licenceNotices } from './third-party.mjs';

const root = fileURLToPath(new URL('..', import.meta.url));
const manifest = JSON.parse(await readFile(join(root, 'package.json'), 'utf8'));

/** The AI SDK imports all of zod as one object, which would bring along its messages in sixty languages. */
const withoutZodLocales = {
  name: 'without-zod-locales',
  setup: (bundler) =>
    bundler.onLoad({ filter: /zod.v4.locales.index\.js$/ }, () => ({
      contents: 'export { default as en } from "./en.js";',
    })),
};

/** Libraries that others would bring along, and the code that takes their place. */
const REPLACED = {
  // Google's requests then take the sign-in process's `fetch`, with its proxy and authorities, and need no agent.
  'node-fetch': 'export default (input, init) => globalThis.fetch(input, init);',
  'https-proxy-agent': 'export class HttpsProxyAgent {}',
  // Azure's default chain never opens a browser.
  open: 'export default () => Promise.reject(new Error("Secondlook opens no browser"));',
  // The protocol's SDK has copied in Ajv, without its licence, for forms and raw JSON Schemas. Our tools use zod.
  '@modelcontextprotocol/server/_shims': `export { default as process } from 'node:process';
    export class DefaultJsonSchemaValidator { getValidator() { throw new Error('Secondlook has no JSON Schema validator'); } }`,
};
const withReplacements = {
  name: 'with-replacements',
  setup(bundler) {
    const filter = new RegExp(`^(${Object.keys(REPLACED).join('|')})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path, namespace: 'replaced' }));
    bundler.onLoad({ filter, namespace: 'replaced' }, ({ path }) => ({ contents: REPLACED[path] }));
  },
};

/** What a review loads, before and after the parser changes V8's flags. Bytecode holds only for the flags it was made with. */
const LOADED_FIRST = ['src/cli/review.ts', 'src/secrets/masker.ts'];
const LOADED_LATER = [
  ...['anthropic', 'openai', 'google', 'compatible'].map((provider) => `src/engines/api/${provider}.ts`),
  'node_modules/undici/index-fetch.js',
  'src/report/terminal/terminal-report.ts',
];

await rm(join(root, 'dist'), { recursive: true, force: true });
const { metafile, outputFiles } = await build({
  absWorkingDir: root,
  entryPoints: {
    cli: 'src/cli/main.ts',
    index: 'src/index.ts',
    'sign-in': 'src/engines/credentials/main.ts',
    'outline-worker': 'src/syntax/outline-worker.ts',
  },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  outExtension: { '.js': '.cjs' },
  write: false,
  bundle: true,
  splitting: true,
  minifyWhitespace: true,
  minifySyntax: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
  plugins: [withoutZodLocales, withReplacements],
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
});

await checkDynamicImports(metafile);
const grammars = copiedGrammars(root);
const packages = [...bundledPackages(root, metafile), ...grammars.packages];
const notices = licenceNotices(root, packages);
const chunks = await Promise.all(outputFiles.map(async ({ path, text }) => ({ path, code: await asCommonJs(text) })));

await mkdir(join(root, 'dist/chunks'), { recursive: true });
await Promise.all(chunks.map(({ path, code }) => writeFile(path, code)));
await mkdir(join(root, 'dist/grammars'));
await Promise.all(grammars.files.map((file) => copyFile(file, join(root, 'dist/grammars', basename(file)))));
await copyFile(await emptyDatabase(root), join(root, 'dist/empty-database.tar.br'));
await writeFile(join(root, 'dist/index.js'), "export { review } from './index.cjs';\n");
await writeFile(join(root, 'dist/THIRD-PARTY-LICENCES.txt'), notices);
await writeFile(join(root, 'dist/sbom.cdx.json'), `${JSON.stringify(billOfMaterials(manifest, packages), null, 2)}\n`);

const first = chunksOf(metafile, LOADED_FIRST);
await writeBytecode(chunks.filter(({ path }) => first.has(path)));
for (const flag of JSON.parse(await readFile(join(root, 'data/parser-flags.json'), 'utf8'))) setFlagsFromString(flag);
const later = chunksOf(metafile, LOADED_LATER);
await writeBytecode(chunks.filter(({ path }) => later.has(path) && !first.has(path)));

/**
 * A CommonJS package behind `import()` must be used through `default`, which is all that its chunk exports in any
 * output format. Tests of the source cannot tell, because Node finds the package's named exports.
 */
async function checkDynamicImports({ inputs }) {
  for (const [file, { imports }] of Object.entries(inputs)) {
    for (const { path, kind, original } of imports) {
      if (kind !== 'dynamic-import' || inputs[path]?.format !== 'cjs') continue;
      if ((await readFile(join(root, file), 'utf8')).includes(`import('${original}')).default`)) continue;
      const fix = file.startsWith('src/') ? `Write (await import('${original}')).default` : 'Add it to REPLACED';
      throw new Error(`${file}: ${original} is CommonJS. ${fix}.`);
    }
  }
}

/** The paths of the chunks for these source files, and of all that they import. */
function chunksOf({ outputs }, sources) {
  const names = new Set(Object.keys(outputs).filter((name) => sources.includes(outputs[name].entryPoint)));
  for (const name of names) {
    for (const { path, kind, external } of outputs[name].imports)
      if (kind === 'import-statement' && !external) names.add(path);
  }
  return new Set([...names].map((name) => join(root, name)));
}

/** Compiles every function of the chunks, for `bin/bytecode.js`. */
async function writeBytecode(chunks) {
  // Only code that Node's own loader has compiled can call import().
  for (const { path } of chunks.filter(({ code }) => !/\bimport\(/.test(code))) {
    setFlagsFromString('--no-lazy');
    const script = scriptOf(path);
    // The bytecode records the flags, which must be the usual ones again.
    setFlagsFromString('--lazy');
    await mkdir(dirname(bytecodeFile(path)), { recursive: true });
    await writeFile(bytecodeFile(path), script.createCachedData());
  }
}

/** Chunks become CommonJS, which Node loads faster (bench/README.md has figures); esbuild splits only ES modules. */
async function asCommonJs(chunk) {
  // Other import() calls stay as they are: what they load may be an ES module.
  const source = chunk.replace(/\bimport(?=\("\.\/[^"]+\.cjs"\))/g, '__importChunk');
  const banner = ['"use strict";const __importChunk=async file=>require(file);'];
  if (source.includes('import.meta.url'))
    banner.push('const __url=require("node:url").pathToFileURL(__filename).href;');
  const { code, warnings } = await transform(source, {
    // The extension asks for Node's meaning of a package's default export.
    sourcefile: 'chunk.mjs',
    format: 'cjs',
    platform: 'node',
    target: 'node20.19',
    minifyWhitespace: true,
    define: { 'import.meta.url': '__url' },
    banner: banner.join(''),
  });
  const lost = warnings.find(({ id }) => id === 'empty-import-meta');
  if (lost) throw new Error(`Of import.meta, the bundle has only url: ${lost.text}`);
  return code;
}
