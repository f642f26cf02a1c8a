import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import manifest from '../../package.json' with { type: 'json' };

// Resolving it takes half a millisecond, and a review loads prompts dozens of times.
let root: string | undefined;

/** The path of a file that ships with the package, the same from the source and from the bundle. */
export function packageFile(relativePath: string): string {
  root ??= dirname(createRequire(import.meta.url).resolve('secondlook/package.json'));
  return join(root, relativePath);
}

export function packageVersion(): string {
  return manifest.version;
}

/** Reads `prompts/NAME.md` and fills its `{{slots}}`. */
export function loadPrompt(name: string, slots: Readonly<Record<string, string>> = {}): string {
  return readFileSync(packageFile(`prompts/${name}.md`), 'utf8')
    .replace(/\{\{(\w+)\}\}/g, (_, slot: string) => {
      const value = slots[slot];
      if (value === undefined) throw new Error(`The prompt "${name}" needs a value for {{${slot}}}`);
      return value;
    })
    .trim();
}
