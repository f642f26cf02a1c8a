export function formatCount(count: number, locale: string): string {
  return count.toLocaleString(locale);
}

/** A cost that is not zero is never rounded down to it. */
export function formatUsd(usd: number): string {
  return usd > 0 && usd < 0.01 ? `$${Math.max(usd, 0.0001).toFixed(4)}` : `$${usd.toFixed(2)}`;
}

type PluralForms = Partial<Record<Intl.LDMLPluralRule, string>> & { readonly other: string };

/** The number, then the form of the noun that the language puts after it. A regular English noun needs no forms. */
export function plural(count: number, noun: string | PluralForms, locale = 'en'): string {
  const forms: PluralForms = typeof noun === 'string' ? { one: noun, other: `${noun}s` } : noun;
  return `${formatCount(count, locale)} ${forms[new Intl.PluralRules(locale).select(count)] ?? forms.other}`;
}

export function shortCommit(commit: string): string {
  return `\`${commit.slice(0, 8)}\``;
}

/** The answer to `/secondlook help`: a row for each command, with its meaning in one language. */
export function helpTable(heading: string, meanings: readonly string[], question: string, footer: string): string {
  const commands = ['review', 'review full', 'pause', 'resume', 'help', question];
  const rows = commands.map((command, index) => `| \`/secondlook ${command}\` | ${meanings[index]} |`);
  return [heading, '|---|---|', ...rows, '', footer].join('\n');
}
