// `npm run schema` writes the published JSON Schema from the one that reads `.secondlook.yml`.

import { writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import * as z from 'zod';
import { repositoryConfig } from '../src/config/load.ts';

export function repositorySchema(): object {
  const schema = z.toJSONSchema(repositoryConfig, { io: 'input' });
  return { ...schema, title: 'Secondlook settings (.secondlook.yml)' };
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  writeFileSync('schema/secondlook.schema.json', `${JSON.stringify(repositorySchema(), null, 2)}\n`);
}
