import * as z from 'zod';
import type { JsonSchema } from './engine.ts';
import { isClaude, type ModelSpec } from './model-spec.ts';

const REASONING_FIELD = 'reasoning';
const BEFORE_CLAUDE_5 = /claude-(\w+-)?[34]\b/i;

export interface AnswerFormat<T> {
  readonly schema: JsonSchema;
  /** Throws an error whose message tells the model what was wrong. */
  parse(json: unknown): T;
  /** Names the flaw in a part of the answer that `parse` had to leave out. Such an answer is asked for once more. */
  flaw?(value: T): string | null;
}

/**
 * `shape` is what the model is asked for, with every field required as strict providers demand; write an optional
 * field as `.nullish()`. `reader` is what we accept, when that is more.
 */
export function answerFormat<T>(shape: z.ZodType<T>): AnswerFormat<T>;
export function answerFormat<T>(shape: z.ZodType, reader: z.ZodType<T>): AnswerFormat<T>;
export function answerFormat(shape: z.ZodType, reader: z.ZodType = shape): AnswerFormat<unknown> {
  const { $schema: _, ...schema } = z.toJSONSchema(shape, {
    override({ jsonSchema }): void {
      if (jsonSchema.properties) jsonSchema.required = Object.keys(jsonSchema.properties);
      // Strict providers refuse numeric bounds.
      delete jsonSchema.minimum;
      delete jsonSchema.maximum;
    },
  });
  return {
    schema,
    parse(json): unknown {
      const parsed = reader.safeParse(json);
      if (!parsed.success) throw new Error(z.prettifyError(parsed.error));
      return parsed.data;
    },
  };
}

/** The `reasoning` field is explained here and not in a prompt, so that the explanation is dropped with the field. */
export const reasoningField = z.string().describe('Your working, before you conclude. Never published.');

/**
 * From version 5, Claude thinks apart from its answer, and Anthropic refuses (and bills) a request that asks it to write
 * its reasoning out. So it gets no such field, and no prompt may ask for one in words.
 */
export function schemaFor(spec: ModelSpec, schema: JsonSchema): JsonSchema {
  return isClaude(spec) && !BEFORE_CLAUDE_5.test(spec.id) ? withoutReasoning(schema) : schema;
}

export function withoutReasoning(schema: JsonSchema): JsonSchema {
  const without = (key: string, value: unknown): unknown => {
    if (key === 'required' && Array.isArray(value)) return value.filter((name) => name !== REASONING_FIELD);
    return key === REASONING_FIELD ? undefined : value;
  };
  return JSON.parse(JSON.stringify(schema, without));
}
