/** The tools that write `NAME.lock`. Any other file with that ending may be someone's script or settings. */
const LOCKED_BY = [
  'yarn|bun|deno|Cargo|Gemfile|Podfile|Berksfile|Puppetfile|composer|symfony|poetry|uv|pdm|Pipfile|pixi|requirements',
  'flake|devbox|devenv|mise|mix|rebar|pubspec|Chart|helmfile|paket|renv|packrat|shard|conan|nimble|Gopkg|glide|buf|dvc',
].join('|');
const LOCK_FILE = new RegExp(
  `(^|/)(${[
    String.raw`(${LOCKED_BY})(?:[.-][\w.-]+)?\.lock`,
    String.raw`[^/]+\.(lockb|lockfile|(gemfile|gemspec|ya?ml|json|toml|bazel|rb|py)\.lock)`,
    String.raw`(package-lock|npm-shrinkwrap|packages\.lock)\.json`,
    String.raw`pnpm-lock\.yaml`,
    String.raw`go(\.work)?\.sum`,
    String.raw`Package\.resolved`,
    String.raw`\.terraform\.lock\.hcl`,
  ].join('|')})$`,
);

export function isLockFile(path: string): boolean {
  return LOCK_FILE.test(path);
}

export function hasMinifiedName(path: string): boolean {
  return /[.-]min\.([cm]?js|css)$|\.([cm]?js|css)\.map$/.test(path);
}

/** Whether a path is in `node_modules` or the top `vendor`. A deeper `vendor` is as often the project's own code. */
export function isVendoredPath(path: string): boolean {
  return /^vendor\/|(^|\/)node_modules\//.test(path);
}

export function isTestPath(path: string): boolean {
  return /(^|\/)(tests?|specs?|__tests__|testdata|fixtures|e2e)\/|(^|\/)test_|[._-](test|spec)s?\.\w+$|Tests?\.\w+$/.test(
    path,
  );
}

export function isDocumentPath(path: string): boolean {
  return /\.(md|mdx|rst|adoc)$/i.test(path) || /(^|\/)docs?\/.*\.txt$/.test(path);
}

/**
 * Whether a path names a notebook, or a copy that an editor or a merge left, which a patch may show too little of to
 * tell by content.
 */
export function isNotebookPath(path: string): boolean {
  return /\.ipynb(?:\.(?:orig|bak|backup|old|save|tmp|\d+)|~)*$/i.test(path);
}

/** A notebook may be this many times larger than other files, since it is mostly plots, which are never sent. */
const NOTEBOOK_SIZE_FACTOR = 50;

/** The size past which a changed file is too large to review. */
export function maxBytesOf(path: string, maxFileBytes: number): number {
  return isNotebookPath(path) ? maxFileBytes * NOTEBOOK_SIZE_FACTOR : maxFileBytes;
}

const CHECKED_SIZE_FACTOR = 16;

/** Up to this size, a file that is too large for a model is still compared, so that the checks see its new lines. */
export function maxCheckedBytesOf(path: string, maxFileBytes: number): number {
  return Math.max(maxBytesOf(path, maxFileBytes), maxFileBytes * CHECKED_SIZE_FACTOR);
}

const SOURCE_NAME = new RegExp(
  String.raw`\.(?:${[
    '[cm]?[jt]sx?|vue|svelte|astro|coffee|s?css|sass|less|html?|erb|jsp|aspx?|ascx|cshtml|razor|xaml|twig|j2|hbs',
    'py[iwx]?|ipynb|rb|rake|php|p[lm]|lua|r|rmd|qmd|jl|tcl|exs?|[eh]rl|clj[sc]?|l?hs|mli?|elm|lisp|el|scm',
    '[ch]|[ch]pp|[ch]xx|cc|hh|mm?|cu|ino|rs|go|zig|nim|swift|dart|java|kts?|scala|groovy|gradle|cs|fsx?|vb|pas|asm|sol',
    'f(?:90|95|or)?|cob|cbl|abap|s?v|vhdl?|mq[45h]|gd|glsl|hlsl|sas',
    '(?:ba|z|k|fi)?sh|ps[dm]?1|bat|cmd|vbs|bas|cls|ahk|au3|nsi|iss|reg|rc|inf|awk',
    'sql|ddl|pk[bs]|prc|graphql|proto|tf|hcl|bicep|nix|cmake|mk|ya?ml|toml|ini|cfg|conf|config|properties',
    '(?:cs|vb|fs|vcx|sql)proj|props|targets',
  ].join(
    '|',
  )})$|(?:^|/)(?:dockerfile|containerfile|makefile|jenkinsfile|gemfile|rakefile|vagrantfile|cmakelists\.txt)$`,
  'i',
);

/** Whether a path names code or settings, so that a file there which is no text should have been. */
export function hasSourceName(path: string): boolean {
  return SOURCE_NAME.test(path);
}

/** Whether a path names a format that is never binary, and holds settings or prose as often as a tool's output. */
export function hasTextName(path: string): boolean {
  return /\.(?:txt|json[c5]?|xml|xslt?|xsd|mdx?|rst)$|(?:^|\/)\.env(?:\.[\w.]+)?$/i.test(path);
}

/** Whether a path names data, prose or a tool's output, so that skipping a huge one leaves no code unread. */
export function hasDataName(path: string): boolean {
  return /\.(?:[ct]sv|psv|(?:nd|geo|topo)?json[lc5]?|xml|txt|log|out|svg|map|snap|golden|har|pot?|xli?ff?|resx|md|rst|rtf|eml|e?ps|patch|diff|obj|stl|ply|gltf|dae|dxf|gpx|kml|osm|ttl|nt|rdf|owl|arff|fa(?:st[aq])?|vcf|sam|gff3?|dic|vocab|pem|crt|hex|unity|prefab|asset|anim|drawio|excalidraw)$/i.test(
    path,
  );
}

export function hasBinaryName(path: string): boolean {
  return /\.(?:zip|[tx]?gz|xz|bz2|zst|tar|7z|rar|[jwea]ar|whl|nupkg|apk|ipa|deb|rpm|dmg|iso|img|msi|exe|dll|so|dylib|[ao]|lib|pdb|bin|dat|wasm|node|class|db|sqlite3?|bak|dump|parquet|pkl|npy|npz|h5|onnx|pt|pth|gguf|safetensors|png|jpe?g|gif|webp|ico|bmp|tiff?|psd|mp[34]|mov|avi|mkv|webm|wav|flac|ogg|pdf|(?:doc|xls|ppt)x?|[ot]tf)$/i.test(
    path,
  );
}
