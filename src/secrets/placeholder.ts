/** A secret's stand-in. It has hyphens, as Markdown would escape underscores, and words, which models copy well. */
export function placeholder(number: number): string {
  return `[masked-secret-${number}]`;
}

export const PLACEHOLDER_EXAMPLE = placeholder(1);
export const ANY_PLACEHOLDER = /\[masked-secret-\d+\]/;

/** Whether a text holds a placeholder, even one whose brackets or letter case a model has changed. */
export function hasPlaceholder(text: string): boolean {
  return /masked-secret-\d/i.test(text);
}
