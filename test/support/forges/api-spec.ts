import { readFileSync } from 'node:fs';
import { Ajv } from 'ajv';

/** From `scripts/extract-api-spec.mjs`. */
export interface Operation {
  method: string;
  path: string;
  query: object;
  body?: object;
  openToApps?: boolean;
}

const NO_BODY = { maxProperties: 0 };
const bodies = new Ajv({ strict: false });
const queries = new Ajv({ strict: false, coerceTypes: true });

/** Holds a request against a vendor's own description of its API, and against what that leaves out. */
export function loadApiSpec(file: URL, unlisted: Operation[] = []) {
  const operations: Operation[] = [...JSON.parse(readFileSync(file, 'utf8')), ...unlisted];
  const patterns = operations.map(({ path }) => new RegExp(`^${path.replace(/\{\w+\}/g, '[^/]+')}$`, 'i'));
  return (method: string, path: string, query: Record<string, string>, body: unknown) => {
    const operation = operations.find((each, index) => each.method === method && patterns[index].test(path));
    const fault = (what: string) => ({ operation, fault: `${method} ${path}: ${what}` });
    if (!operation) return fault('no such operation');
    if (!queries.validate(operation.query, { ...query })) return fault(`query ${JSON.stringify(queries.errors)}`);
    if (!bodies.validate(operation.body ?? NO_BODY, body ?? {})) return fault(`body ${JSON.stringify(bodies.errors)}`);
    return { operation, fault: null };
  };
}
