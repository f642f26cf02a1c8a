// `npm run schema` writes the published JSON Schemas from those that read `.secondlook.yml` and the `--config` file.

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { operatorFile, repositoryFile } from '../src/config/schemas.ts';

export function repositorySchema(): object {
  return { ...z.toJSONSchema(repositoryFile(), { io: 'input' }), title: 'Secondlook settings (.secondlook.yml)' };
}

export function operatorSchema(): object {
  return { ...z.toJSONSchema(operatorFile(), { io: 'input' }), title: "Secondlook operator's settings (--config)" };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync('schema/secondlook.schema.json', `${JSON.stringify(repositorySchema(), null, 2)}\n`);
  writeFileSync('schema/operator.schema.json', `${JSON.stringify(operatorSchema(), null, 2)}\n`);
}
