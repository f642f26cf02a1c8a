import * as z from 'zod';
import { filterOptions, type OptionSpec, type OptionTable, type OptionValues } from './options.ts';
import { FILE_KEYS, PROJECT_CAPS, REPOSITORY_SETTINGS, SETTINGS, type Setting } from './settings.ts';
import * as valueTypes from './value-types.ts';

// What each kind of settings file may hold.

export const MAX_CONFIG_KIB = 256;

const { extends: _, ...DOCUMENT_KEYS } = FILE_KEYS;
const OPERATOR_KEYS = { ...SETTINGS, ...DOCUMENT_KEYS };
const REPOSITORY_KEYS = { ...REPOSITORY_SETTINGS, ...FILE_KEYS };

export type OperatorValues = Partial<OptionValues<typeof OPERATOR_KEYS>>;
export type RepositoryValues = Partial<OptionValues<typeof REPOSITORY_KEYS>>;

type ProjectValues = OperatorValues &
  Partial<OptionValues<typeof PROJECT_CAPS>> & { readonly match: readonly string[] };
type OperatorFile = OperatorValues & { readonly projects?: readonly ProjectValues[] };

/** The keys that a repository's, a folder's or a shared file cannot set. */
export const OPERATOR_ONLY_KEYS = [
  ...Object.keys(SETTINGS).filter((key) => !(key in REPOSITORY_KEYS)),
  ...Object.keys(PROJECT_CAPS),
  'projects',
];

export const KNOWN_KEYS = [...Object.keys(REPOSITORY_KEYS), ...OPERATOR_ONLY_KEYS];

export function repositoryFile(): z.ZodType<RepositoryValues> {
  return schemaOf(REPOSITORY_KEYS);
}

export function operatorFile(): z.ZodType<OperatorFile> {
  const entry = z.strictObject(
    {
      match: valueTypes.projectGlobs
        .refine((globs) => globs.length > 0, 'must name at least one path')
        .refine((globs) => globs.some((glob) => !glob.startsWith('!')), 'only excludes. Put "*" first')
        .describe('Globs of project paths, such as acme/*.'),
      ...shapeOf(filterOptions<Setting>(OPERATOR_KEYS, ({ isPerProcess }) => !isPerProcess)),
      ...shapeOf(PROJECT_CAPS),
    },
    'must be a list of entries, each with match: and its settings',
  );
  const projects = valueTypes
    .listOf(entry)
    .describe('Settings for some projects. Each entry that matches counts, in order.');
  return z.strictObject({ ...shapeOf(OPERATOR_KEYS), projects: projects.optional() }) as z.ZodType<OperatorFile>;
}

/** The schema of an object that has any of the table's keys, and no others. */
export function schemaOf<Table extends OptionTable>(table: Table): z.ZodType<Partial<OptionValues<Table>>> {
  return z.strictObject(shapeOf(table)) as z.ZodType<Partial<OptionValues<Table>>>;
}

function shapeOf(table: OptionTable): z.ZodRawShape {
  const shape = Object.entries<OptionSpec & Pick<Setting, 'description'>>(table).map(([key, { type, description }]) => {
    const schema = type(valueTypes);
    return [key, (description ? schema.describe(description) : schema).optional()];
  });
  return Object.fromEntries(shape);
}
