// `npm run schema` writes the published JSON Schemas from those that read `.secondlook.yml` and the `--config` file.

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { operatorFile, repositoryFile } from '../src/config/schemas.ts';

export function repositorySchema(): object {
  return { ...asJsonSchema(repositoryFile()), title: 'Secondlook settings (.secondlook.yml)' };
}

export function operatorSchema(): object {
  return { ...asJsonSchema(operatorFile()), title: "Secondlook operator's settings (--config)" };
}

/** A list of texts may be written as one text, so editors must not mark `extends: acme/policy` as a mistake. */
function asJsonSchema(schema: z.ZodType): object {
  return JSON.parse(JSON.stringify(z.toJSONSchema(schema, { io: 'input' })), (_, node) =>
    node?.type === 'array' && node.items?.type === 'string' ? { ...node, type: ['array', 'string'] } : node,
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync('schema/secondlook.schema.json', `${JSON.stringify(repositorySchema(), null, 2)}\n`);
  writeFileSync('schema/operator.schema.json', `${JSON.stringify(operatorSchema(), null, 2)}\n`);
}
