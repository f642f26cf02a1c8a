import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { operatorSettings } from '../config/resolve.ts';
import { UsageError } from '../core/errors.ts';
import { loadPrompt } from '../core/package-files.ts';
import { estimateTokens, sha256 } from '../core/text.ts';
import {
  type EngineReply,
  type EngineRequest,
  type EngineWrapper,
  estimateInputTokens,
  ModelError,
} from '../engines/engine.ts';
import { isNone, parseModelSpec } from '../engines/model-spec.ts';
import type { Masker } from '../secrets/masker.ts';
import { type Configuration, withSettings } from './configurations.ts';
import { folderName, readJson, requireWritable, writeJson } from './files.ts';

const MANIFEST = 'recording.json';
const modelsSchema = z.object({
  model: z.array(z.string()),
  verifyModel: z.string().nullable(),
  fallbackModel: z.string().nullable(),
});
const manifestSchema = z.object({ version: z.literal(1), id: z.string(), models: z.record(z.string(), modelsSchema) });

const count = z.number().optional();
const entrySchema = z.union([
  z.object({
    text: z.string(),
    finish: z.enum(['complete', 'cut-off', 'refused']),
    tokens: z.object({ input: z.number(), output: z.number(), cacheRead: count, cacheWrite: count, costUsd: count }),
  }),
  // A review goes on after these, with smaller shards or a fallback, so a replay must meet them too.
  z.object({ failure: z.enum(['context-too-long', 'unavailable']), lost: z.enum(['timed-out', 'broken']).optional() }),
]);

/** Writes which models answer. Returns the recording's id, which keys results: one from another has no answers here. */
export async function startRecording(folder: string, configurations: readonly Configuration[]): Promise<string> {
  await requireWritable(folder, '--record');
  const earlier = await readJson(join(folder, MANIFEST), manifestSchema);
  const id = earlier?.id ?? randomUUID();
  const models = Object.fromEntries(configurations.map((each) => [each.name, publicModels(each)]));
  await writeJson(join(folder, MANIFEST), { version: 1, id, models: { ...earlier?.models, ...models } });
  return id;
}

/** Gives a configuration the models that it was recorded with, whatever is configured here. */
export async function recordedModels(folder: string): Promise<(configuration: Configuration) => Configuration> {
  const manifest = await readJson(join(folder, MANIFEST), manifestSchema);
  if (!manifest) throw new UsageError(`${folder} holds no recording that this version reads. Make one with --record.`);
  return (configuration) => {
    const models = new Map(Object.entries(manifest.models)).get(configuration.name);
    if (models) return withSettings(configuration, models);
    throw new UsageError(`The recording has no configuration "${configuration.name}". Record it with --against first.`);
  };
}

/** Model specs that give the same names, without a command's arguments, which may hold a key. */
function publicModels({ layers }: Configuration): z.output<typeof modelsSchema> {
  const { model, verifyModel, fallbackModel } = operatorSettings(layers);
  const all = [...model, verifyModel, fallbackModel];
  const publish = (text: string): string => {
    if (isNone(text)) return text;
    const { kind, name } = parseModelSpec(text);
    return kind === 'command' ? `command:${JSON.stringify(name.slice(kind.length + 1))} ${all.indexOf(text)}` : name;
  };
  return {
    model: model.map(publish),
    verifyModel: verifyModel && publish(verifyModel),
    fallbackModel: fallbackModel && publish(fallbackModel),
  };
}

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
          const { failure, details } = error instanceof ModelError ? error : {};
          const entry = entrySchema.safeParse({ failure, lost: details?.lost });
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

/** Answers from the folder, and never calls a model. */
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
      if ('failure' in entry) {
        const { failure, lost } = entry;
        throw new ModelError(failure, `failed when this was recorded (${failure}).`, lost && { lost, retry: 0 });
      }
      return entry;
    },
  });
}

function windowFile(folder: string, model: string): string {
  return join(folder, `window-${folderName(model)}.json`);
}

/**
 * The file for a request's answer, named by a hash of the request. The hash leaves out what differs between days and
 * engines: the date, the numbers of masked secrets and the spelt-out schema.
 */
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
