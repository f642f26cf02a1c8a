import type { ZodType } from 'zod';
import type { Environment } from '../core/run-scope.ts';
import type * as valueTypes from './value-types.ts';

/** The declaration of a setting or of a command's option. */
export interface OptionSpec<Value = unknown> {
  /**
   * Builds the option's schema. It is a function so that `--help` can read the tables without loading zod, and the
   * tag keeps zod out of the published types.
   * @internal
   */
  readonly type: (types: typeof valueTypes) => ZodType<Value | undefined>;
  readonly default?: Value;
  /** Computes a default that depends on the environment. `default` is then only what `--help` shows. */
  readonly defaultIn?: (env: Environment) => Value;
  readonly flag?: Flag;
}

/** A flag and its variable: `minConfidence` is `--min-confidence` and `SECONDLOOK_MIN_CONFIDENCE`. */
export interface Flag {
  readonly help: string;
  /** What the flag takes; a switch has none. */
  readonly value?: string;
  readonly repeatable?: boolean;
  readonly short?: string;
  /** A switch that is on until `--no-NAME` is given. */
  readonly negated?: boolean;
  /** What `--help` gives as the default in place of the declared one; null for nothing. */
  readonly shownDefault?: string | number | null;
}

export type OptionTable = Readonly<Record<string, OptionSpec>>;

export type OptionValues<Table> = {
  readonly [Key in keyof Table]: Table[Key] extends OptionSpec<infer Value> ? Value : never;
};

/** Options as commander or a library's caller hands them over, not yet checked. */
export type RawOptions = Readonly<Record<string, unknown>>;

/** Declares a command's option, with the type that its schema yields. One without a default may be undefined. */
export function option<Value, const Default extends Value | undefined = undefined>(
  spec: Omit<OptionSpec<Value>, 'default'> & { readonly default?: Default },
): OptionSpec<Value | Extract<NoInfer<Default>, undefined>> {
  return spec as OptionSpec<Value>;
}

export function textOption(value: string, help: string, more?: Partial<Flag>): OptionSpec<string | undefined> {
  return { type: (t) => t.text, flag: { value, help, ...more } };
}

export function switchOption(help: string, more?: Partial<Flag>): OptionSpec<boolean> {
  return { type: (t) => t.onOrOff, default: more?.negated ?? false, flag: { help, ...more } };
}

/** Lists choices for a help text: `diff, files or repo`. */
export function oneOf(choices: readonly string[]): string {
  return `${choices.slice(0, -1).join(', ')} or ${choices.at(-1)}`;
}

export function defaultsOf<Table extends OptionTable>(table: Table, env: Environment): OptionValues<Table> {
  const defaults = Object.entries(table).map(([key, spec]) => [key, spec.defaultIn?.(env) ?? spec.default]);
  return Object.fromEntries(defaults);
}

export function filterOptions<Spec extends OptionSpec>(
  table: Readonly<Record<string, Spec>>,
  isKept: (spec: Spec, key: string) => boolean,
): Record<string, Spec> {
  return Object.fromEntries(Object.entries(table).filter(([key, spec]) => isKept(spec, key)));
}

export function flagName(key: string): string {
  return `--${key.replace(/[A-Z]/g, '-$&').toLowerCase()}`;
}

export function variableName(key: string, flag?: Flag): string {
  return `SECONDLOOK_${flag?.negated ? 'NO_' : ''}${key.replace(/[A-Z]/g, '_$&').toUpperCase()}`;
}
