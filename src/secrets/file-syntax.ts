/**
 * How values are written without quotes. `code`: never, so a bare word is a name. `shell`: up to the next space.
 * `settings` and `yaml`: to the end of the line. `prose` and `translation` are read like code, but a word under a
 * password's key may well be its label there.
 */
export type ValueSyntax = 'prose' | 'translation' | 'code' | 'shell' | 'settings' | 'yaml';

const TEMPLATE_SUFFIX =
  /(?:\.(?:example|sample|template|tmpl|tpl|dist|j2|jinja2?|erb|in|bak|orig|old|default|local)){1,2}$/;
const YAML =
  /\.(?:ya?ml|sls)$|(?:^|\/)(?:(?:group|host)_vars\/[\w/-]+|user-data|kubeconfig|\.ebextensions\/[^/]+\.config)$/;
const SETTINGS =
  /\.(?:ini|cfg|conf|cnf|cf|config|properties|toml|json[c5]?|env|tfvars|tfstate|service|s3cfg|gitconfig|xcconfig|nmconnection|ovpn|rsp|dsn|udl|cred|boto|ldif)$|(?:^|\/)(?:\.env(?:[._-][\w.-]+)?|env\.(?:prod\w*|dev\w*|staging|list)|\.flaskenv|credentials|caddyfile|(?:sdk)?config|secrets?|[._]?(?:npm|yarn|pypi|net|msmtp|mutt|fetchmail|wget|curl|mail|offlineimap)rc|\.?smbcredentials)$|(?:^|\/)etc\/(?:[\w.-]+\/)*[\w-]+$/;
const SHELL =
  /\.(?:sh|bats|bash|zsh|ksh|t?csh|fish|bat|cmd|mk|envrc|bashrc|zshrc|profile|bash_profile)$|(?:^|[/.])(?:dockerfile|containerfile|makefile|procfile|justfile|crontab|hosts|inventory)(?:\.[\w-]+)?$/;
const PROSE = /(?<!cmakelists)\.(?:md|mdx|markdown|rst|adoc|txt|patch|diff)$/;
const TRANSLATIONS =
  /(?:^|\/)(?:locales?|i18n|l10n|translations?|lang)\/|(?:^|\/)messages_\w+\.properties$|\.(?:pot?|xli?ff?|arb|strings|resx|ftl)$|\/values-[\w-]+\/strings\.xml$/i;
/** Files that are named for their language, or for holding a program's wording. */
const MESSAGE_FILES =
  /(?:^|\/)(?:_locales|locali[sz]ations?|languages?|langs|nls)\/|(?:^|[/._])(?:(?:en|de|fr|es|it|pt|nl|ru|uk|pl|cs|sv|da|nb|fi|tr|ja|ko|zh|ar|he)(?:[_-][a-z]{2,4})?|messages|labels|strings)\.(?:json|ya?ml|properties|toml|ini|xml|[jt]s|php)$/;

/** The name of a file's format: in lower case, and without an ending such as `.example`. */
export function plainName(path: string): string {
  return path.toLowerCase().replace(TEMPLATE_SUFFIX, '');
}

export function valueSyntax(path: string): ValueSyntax {
  const name = plainName(path);
  if (isTranslationPath(name) || MESSAGE_FILES.test(name)) return 'translation';
  if (YAML.test(name)) return 'yaml';
  if (SETTINGS.test(name)) return 'settings';
  if (SHELL.test(name)) return 'shell';
  return PROSE.test(name) ? 'prose' : 'code';
}

/** Whether a value without quotes is a literal, and not a name. */
export function hasBareValues(syntax: ValueSyntax): boolean {
  return syntax === 'settings' || syntax === 'yaml' || syntax === 'shell';
}

export function isTranslationPath(path: string): boolean {
  return TRANSLATIONS.test(path);
}
