import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import * as z from 'zod';
import { operatorSettings } from '../config/layers.ts';
import { UsageError } from '../core/errors.ts';
import { isNone, parseModelSpec } from '../engines/model-spec.ts';
import { type Configuration, withSettings } from './configurations.ts';
import { readJson, requireWritable, writeJson } from './json-files.ts';

const MANIFEST = 'recording.json';
const modelsSchema = z.object({
  model: z.array(z.string()),
  verifyModel: z.string().nullable(),
  fallbackModel: z.string().nullable(),
});
const manifestSchema = z.object({ version: z.literal(1), id: z.string(), models: z.record(z.string(), modelsSchema) });

/** Notes which models answer. Returns the recording's id: a result made for another has no answers in this one. */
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

/** Specs that give the same names, without a command's arguments, which may hold a key. */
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
