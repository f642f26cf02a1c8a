// Describes the libraries inside the bundle. They are `devDependencies`, so npm's own tools do not see that they ship.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licences that may be bundled, each with words from the start and the end of its full text. */
const FULL_TEXTS = new Map([
  ['Apache-2.0', /terms and conditions for use, reproduction.*accepting any such warranty or additional liability/i],
  ['BlueOak-1.0.0', /blue oak model license.*under any kind of legal claim/i],
  ['BSD-2-Clause', /redistribution and use in source and binary forms.*possibility of such damage/i],
  ['BSD-3-Clause', /redistribution and use in source and binary forms.*possibility of such damage/i],
  ['CC0-1.0', /CC0 1\.0 universal.*with respect to this CC0 or use of the work/i],
  ['ISC', /permission to use, copy, modify.*use or performance of this software/i],
  ['MIT', /permission is hereby granted, free of charge.*other dealings in the software/i],
]);
const LEGAL_FILE = /^(licen[cs]e|copying|notice)(?!.*\.([cm]?[jt]s|json|map)$)/i;
/** Libraries that a package has compiled in without their licences, which are kept in scripts/licences/. */
const COMPILED_IN = {
  '@modelcontextprotocol/server': [
    { name: 'content-type', license: 'MIT', repository: 'https://github.com/jshttp/content-type' },
  ],
};

/** Lists the packages that esbuild read, by name. Throws if the bundle would hold one of them twice. */
export function bundledPackages(root, metafile) {
  const packages = new Map();
  for (const [input, { imports }] of Object.entries(metafile.inputs)) {
    const folder = packageFolder(input);
    if (folder === null) continue;
    if (!packages.has(folder)) {
      const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
      const copied = COMPILED_IN[name]?.map((one) => ({
        ...one,
        text: readText(join(root, `scripts/licences/${one.name}.txt`)),
      }));
      packages.set(folder, { folder, name, version, license, imports: new Set(), copied });
    }
    for (const { path } of imports) packages.get(folder).imports.add(packageFolder(path));
  }
  const sorted = [...packages.values()].sort((a, b) => a.name.localeCompare(b.name, 'en'));
  const copies = sorted.filter((one) => sorted.some((other) => other !== one && other.name === one.name));
  if (copies.length > 0) {
    const list = copies.map(({ name, version, folder }) => `  ${name} ${version} in ${folder}`).join('\n');
    throw new Error(
      `The bundle would hold a library more than once:\n${list}\nAlign the versions in package.json, then run npm ci.`,
    );
  }
  return sorted;
}

/**
 * The grammars of `data/copied-grammars.json`, and the package that they are taken from. It holds a hundred grammars
 * and none of their makers' licences, so those are kept in scripts/licences/. Throws if one is missing.
 */
export function copiedGrammars(root) {
  const grammars = Object.entries(JSON.parse(readFileSync(join(root, 'data/copied-grammars.json'), 'utf8')));
  if (grammars.length === 0) return { files: [], packages: [] };
  const folder = 'node_modules/tree-sitter-wasm';
  const { name, version, license } = JSON.parse(readFileSync(join(root, folder, 'package.json'), 'utf8'));
  const copied = grammars.map(([grammar, { repository, license }]) => {
    const path = `scripts/licences/tree-sitter-${grammar}.txt`;
    const text = existsSync(join(root, path)) ? readText(join(root, path)) : '';
    if (!FULL_TEXTS.get(license)?.test(text.replace(/\s+/g, ' '))) {
      throw new Error(`The grammar ${grammar} has no full text of ${license}. Put its maker's licence in ${path}.`);
    }
    return { name: `tree-sitter-${grammar}`, repository, license, text };
  });
  return {
    files: grammars.map(([grammar]) => join(root, folder, `out/${grammar}/tree-sitter-${grammar}.wasm`)),
    packages: [{ folder, name, version, license, imports: new Set(), copied }],
  };
}

/**
 * Joins the packages' licence and NOTICE files, those of code that they have copied in included. Where a package only
 * names its licence, the standard text from scripts/licences/ is added. Throws if a full text is still missing.
 */
export function licenceNotices(root, packages) {
  const standardTexts = new Map();
  const notices = packages.map(({ folder, name, version, license, copied = [] }) => {
    const fullText = FULL_TEXTS.get(license);
    if (!fullText) {
      throw new Error(
        `${name} has the licence ${JSON.stringify(license)}. If that allows bundling, list it in scripts/third-party.mjs.`,
      );
    }
    const isFull = (text) => fullText.test(text.replace(/\s+/g, ' '));
    const files = legalFiles(join(root, folder)).map((path) => ({ path, text: readText(join(root, folder, path)) }));
    const parts = files.map(({ path, text }) => `-- ${path} --\n\n${text}`);
    parts.push(...copied.map((one) => `-- ${one.name} (${one.license}), from ${one.repository} --\n\n${one.text}`));
    if (!files.some(({ path, text }) => !path.includes('/') && isFull(text))) {
      const standard = `scripts/licences/${license}.txt`;
      const text = existsSync(join(root, standard)) ? readText(join(root, standard)) : '';
      if (!isFull(text)) throw new Error(`${name} ships no full text of ${license}. Put the text in ${standard}.`);
      standardTexts.set(license, `== The full text of ${license} ==\n\n${text}`);
      parts.push(`The full text of ${license} is at the end of this file.`);
    }
    return [`== ${name} ${version} (${license}) ==`, ...parts].join('\n\n');
  });
  return `${[...notices, ...standardTexts.values()].join('\n\n')}\n`;
}

/** A CycloneDX bill of materials. It has no date or serial number, so that two builds give the same bytes. */
export function billOfMaterials(manifest, packages) {
  const direct = packages.filter(({ name }) => name in manifest.devDependencies);
  const dependency = (from, to) => ({ ref: packageUrl(from), dependsOn: to.map(packageUrl) });
  const importedBy = (one) => packages.filter((other) => other !== one && one.imports.has(other.folder));
  return {
    bomFormat: 'CycloneDX',
    specVersion: '1.5',
    version: 1,
    metadata: { component: component('application', manifest) },
    components: packages.map((one) => component('library', one)),
    dependencies: [dependency(manifest, direct), ...packages.map((one) => dependency(one, importedBy(one)))],
  };
}

function component(type, { name, version, license, copied }) {
  const purl = packageUrl({ name, version });
  const [, group, bareName] = /^(?:(@[^/]+)\/)?(.+)$/.exec(name);
  const components = copied?.map((one) => ({
    type: 'library',
    name: one.name,
    licenses: [{ license: { id: one.license } }],
    externalReferences: [{ type: 'vcs', url: one.repository }],
  }));
  const licenses = [{ license: { id: license } }];
  return { type, 'bom-ref': purl, group, name: bareName, version, purl, licenses, components };
}

function packageUrl({ name, version }) {
  return `pkg:npm/${name.replace('@', '%40')}@${encodeURIComponent(version)}`;
}

function packageFolder(path) {
  return /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? null;
}

/** The paths of a package's legal files: those in a folder first, then those below it. */
function legalFiles(folder, prefix = '') {
  const entries = readdirSync(join(folder, prefix), { withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile() && LEGAL_FILE.test(entry.name));
  const folders = entries.filter((entry) => entry.isDirectory() && entry.name !== 'node_modules');
  return [
    ...files.map(({ name }) => prefix + name),
    ...folders.flatMap(({ name }) => legalFiles(folder, `${prefix}${name}/`)),
  ];
}

function readText(path) {
  return readFileSync(path, 'utf8')
    .replace(/^\s*\n/, '')
    .trimEnd();
}
