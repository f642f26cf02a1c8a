import { join } from 'node:path';
import * as z from 'zod';
import { loadPrompt } from '../core/package-files.ts';
import { estimateTokens, sha256 } from '../core/text.ts';
import {
  type EngineReply,
  type EngineRequest,
  type EngineWrapper,
  estimateInputTokens,
  ModelError,
} from '../engines/engine.ts';
import type { Masker } from '../secrets/masker.ts';
import { folderName, readJson, writeJson } from './json-files.ts';

const count = z.number().optional();
const entrySchema = z.union([
  z.object({
    text: z.string(),
    finish: z.enum(['complete', 'cut-off', 'refused']),
    tokens: z.object({ input: z.number(), output: z.number(), cacheRead: count, cacheWrite: count, costUsd: count }),
  }),
  // A review goes on after these, with smaller shards or a fallback, so a replay must meet them too.
  z.object({ failure: z.enum(['context-too-long', 'unavailable']) }),
]);

/** Asks the real models, and keeps their answers in the folder. Prompts, which hold the code, are not kept. */
export function recordInto(folder: string, masker: Masker): EngineWrapper {
  return async (model, connect) => {
    const engine = await connect();
    return {
      needsSchemaInPrompt: () => engine.needsSchemaInPrompt?.() ?? false,
      close: async () => engine.close?.(),
      async contextWindow(signal): Promise<number | null> {
        const window = (await engine.contextWindow?.(signal)) ?? null;
        if (window !== null) await writeJson(windowFile(folder, model), window);
        return window;
      },
      async generate(request): Promise<EngineReply> {
        const file = answerFile(folder, model, request);
        const reply = await engine.generate(request).catch(async (error: unknown) => {
          const entry = entrySchema.safeParse({ failure: error instanceof ModelError && error.failure });
          if (entry.success) await writeJson(file, entry.data);
          throw error;
        });
        const estimate = {
          input: estimateInputTokens(request.parts, request.schema),
          output: estimateTokens(reply.text),
        };
        await writeJson(file, { ...reply, text: masker.mask(reply.text), tokens: reply.tokens ?? estimate });
        return reply;
      },
    };
  };
}

export function replayFrom(folder: string): EngineWrapper {
  return async (model) => ({
    contextWindow: () => readJson(windowFile(folder, model), z.number()),
    async generate(request): Promise<EngineReply> {
      const entry = await readJson(answerFile(folder, model, request), entrySchema);
      if (entry === null) {
        throw new ModelError(
          'rejected',
          `has no recorded answer to this ${request.task} prompt. The case, a setting or a prompt differs from the recording: record it again.`,
        );
      }
      if ('failure' in entry) throw new ModelError(entry.failure, `failed when this was recorded (${entry.failure}).`);
      return entry;
    },
  });
}

function windowFile(folder: string, model: string): string {
  return join(folder, `window-${folderName(model)}.json`);
}

/** Leaves out what differs between days and engines: the date, the numbers of masked secrets and the spelt-out schema. */
function answerFile(folder: string, model: string, { task, schema, parts }: EngineRequest): string {
  const schemaText = JSON.stringify(schema);
  const speltOut = loadPrompt('answer-schema', { schema: schemaText });
  const texts = parts
    .filter(({ text }) => text !== speltOut)
    .map(({ text }) =>
      text.replace(/(?<=Today is )\d{4}-\d\d-\d\d|(?<=<\/?data-)[0-9a-f]{12}|(?<=masked-secret)-\d+/g, ''),
    );
  return join(folder, `${task}-${sha256(model, schemaText, ...texts).slice(0, 20)}.json`);
}
