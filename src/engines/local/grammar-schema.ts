/** Enough for any list in an answer; without a bound, a small model may repeat itself until it is cut off. */
const MAX_ITEMS = 30;

/** node-llama-cpp knows `oneOf` but not `anyOf`, and would let such a field be nothing but null. */
export function grammarSchema(schema: unknown): unknown {
  if (Array.isArray(schema)) return schema.map(grammarSchema);
  if (typeof schema !== 'object' || schema === null) return schema;
  const entries = Object.entries(schema).map(([key, value]) => [key === 'anyOf' ? 'oneOf' : key, grammarSchema(value)]);
  const isList = 'type' in schema && schema.type === 'array';
  return { ...(isList && { maxItems: MAX_ITEMS }), ...Object.fromEntries(entries) };
}
