/** The keywords that Anthropic, OpenAI, Azure, Bedrock, Gemini and the grammars of vLLM and llama.cpp all take. */
const KEYWORDS = ['type', 'description', 'properties', 'required', 'additionalProperties', 'items', 'enum', 'anyOf'];
/** Anthropic's limit on fields that have a union type, and Azure's on all fields and on their nesting. */
const MOST = { unions: 16, properties: 100, depth: 5 };

/** What a provider would refuse in a schema for its strict mode. */
export function strictSchemaFaults(root): string[] {
  const faults = root.type === 'object' ? [] : ['the root is not an object'];
  const counts = { unions: 0, properties: 0, depth: 0 };
  function visit(schema, path: string, depth: number): void {
    faults.push(...Object.keys(schema).flatMap((key) => (KEYWORDS.includes(key) ? [] : `${path} has ${key}`)));
    if ('type' in schema === 'anyOf' in schema) faults.push(`${path} needs either type or anyOf`);
    if (schema.anyOf || Array.isArray(schema.type)) counts.unions++;
    if ([schema.type].flat().includes('object')) {
      const names = Object.keys(schema.properties ?? {});
      if (schema.additionalProperties !== false) faults.push(`${path} is open`);
      if (String(schema.required) !== String(names)) faults.push(`${path} has optional fields`);
      counts.properties += names.length;
      counts.depth = Math.max(counts.depth, depth + 1);
      for (const name of names) visit(schema.properties[name], `${path}.${name}`, depth + 1);
    }
    for (const inner of [schema.items ?? [], schema.anyOf ?? []].flat()) visit(inner, path, depth);
  }
  visit(root, '$', 0);
  return [...faults, ...Object.keys(MOST).flatMap((key) => (counts[key] > MOST[key] ? `${counts[key]} ${key}` : []))];
}
