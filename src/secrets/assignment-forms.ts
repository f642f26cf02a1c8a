import { hasBareValues, type ValueSyntax } from './file-syntax.ts';
import { type LocatedKey, namesPassword } from './key-names.ts';
import {
  isFamiliar,
  isPositionalPassword,
  isSentence,
  isUnfamiliar,
  isWordWithDigit,
  looksGenerated,
  looksLikePassword,
} from './secret-values.ts';

interface Assignment {
  readonly key: LocatedKey;
  readonly value: string;
  readonly syntax: ValueSyntax;
  /** The start of the text after the value and its quotes. */
  readonly rest: string;
}

/** A way to give a key its value. */
export interface AssignmentForm {
  /** Matches from the end of the key, to the end of its group `value`. Without that group, a string literal follows. */
  readonly after: RegExp;
  readonly applies?: (assignment: Assignment) => boolean;
}

export const SPACE = '[ \\t]{0,60}';
const GAP = '\\s{0,80}';
const KEY_END = String.raw`(?:\\?["'\`])?(?:\]\]|[\])}])?${SPACE}`;
const TYPE = String.raw`(?:[?!]?:${SPACE}[\w&][\w&'.<>[\]|? ]{0,40}?|(?:As )?[sS]tring|\[\w{0,20}\]|(?:CONSTANT )?N?VARCHAR2?\(\w{1,4}\)|\{ get; (?:\w{1,8}; )?\})${SPACE}(?=:?=[^=>])`;
const OPERATOR = String.raw`(?::=|=>|<-|->|[=!]==?|(?:\?|\|\||\?\?|\/\/)?=|\|\||\?\?|\?:|(?<=[\])}] )(?:or\b|\/\/)|(?<=["'] )to\b|eq\b|(?<!PASSWORD ):|: )`;
const FALLBACK = String.raw`[\w.$]{1,60}(?:[([][^()[\]\n]{0,60}[)\]])?${SPACE}(?:\|\||\?\?|\?:|or\b)${SPACE}`;
const WRAPPER = String.raw`(?:new )?(?:\[\]byte|String(?:::from)?|Some|Secret(?:Str|String|::new)?|Buffer\.from|Optional\.of|[\w.]{0,30}[pP]lainText|pulumi\.secret|aws\.String|QString(?:Literal)?|_T|TEXT|str|bytes|MD5|md5|SHA[12]?|sha1|crypt)\(`;
const ASSIGNED = `${KEY_END}(?:${TYPE})?${OPERATOR}${SPACE}`;
const REST_OF_LINE = String.raw`(?<value>\S(?:[ \t]{0,8}[^\s#]|#)*)`;

function sticky(source: string): RegExp {
  return new RegExp(source, 'y');
}

const SETS_OR_LOOKS_UP =
  /(?:env|get|fetch|set|put|define|property|default|config|header|add|append|option|param|insert|cpy|fill|type|flag\.)\w{0,20}!?(?:\(\s?(?:&\w+, )?@?["']#?|\(\s?:?| :)$|\$\{\w+:$|\bset\w{0,20}\(\w+, ["']$|(?:\.of\(|\[\()["']user(?:name)?["'], ["'][^"']+["'](?:\), \(|, )["']$/i;
const STARTS_LINE = /^[\s#;/!-]*(?:export |Environment=)?["']?$/;
const STARTS_STATEMENT =
  /(?:^\s*|[{(,;] ?|[\s{]:|(?:#\s*define|ENV|setenv|set(?: -\w+)?|SetEnv|defvar|def|\w+_(?:header|param)) +\$?)$/;
const IS_CODE = /^[\w.$:]+[([].*[)\],;]$|^[[{&*!|>("'`]|^=/;
const IS_CONCATENATION = /^\s*[+,.)]\s|^[),;]|\s[+.]\s*$|^\+.*\+$|^\.\$|^\.[\w:]+\($/;
const IN_CONNECTION_STRING =
  /(?:=[^=;]*; ?|[\w/}][?&]|&amp;|:\d{2,5},(?:\w+=\w+,)*)$|\b(?:host|user|dbname)=\S*[^\s,] $/;

/** Tried in order after each key that names a secret. The first form that yields a secret value wins. */
export const FORMS: readonly AssignmentForm[] = [
  // user, password = "app", "…"
  {
    after: sticky(`${SPACE}:?=${SPACE}["'][^"'\\n]{0,100}["'],${SPACE}`),
    applies: ({ key }) => /^\s*(?:var |local |const )?[\w$.@]+, ?[$@]?$/.test(key.before),
  },
  // password, user = "…", "app"
  {
    after: sticky(String.raw`, ?[\w$.@]{1,60} :?= (?=["'][^"'\n]{0,100}["'], ["'])`),
    applies: ({ key }) => /^\s*(?:var |local |const )?[$@]?$/.test(key.before),
  },
  // password = "…", with a type, a fallback or a wrapper. Not `hidden ? "password" : "text"`, nor `"password=" + x + "`.
  {
    after: sticky(String.raw`${ASSIGNED}(?:${FALLBACK})?(?:${WRAPPER}|(?<==)\{){0,2}`),
    applies: ({ key, value, rest }) =>
      !isNotAssignment(key) &&
      !(/^\s*(?:var |local |const )?[\w$]+, $/.test(key.before) && /^, ["']/.test(rest)) &&
      !IS_CONCATENATION.test(value),
  },
  // put("password", "…"), getenv("PASSWORD", "…") and the pair ("password", "…")
  {
    after: sticky(`["']?\\]?["']?,${GAP}(?:${WRAPPER})?`),
    applies: ({ key, value, rest }) => {
      if (key.name.startsWith('-'))
        return (
          /^--[a-z-]+$/.test(key.name) &&
          key.strength === 'sure' &&
          /["']$/.test(key.before) &&
          !isSentence(value) &&
          !/^[-<]|^[A-Z].* /.test(value)
        );
      if (SETS_OR_LOOKS_UP.test(key.before))
        return /^\s*(?:[)}]|$|\.\w)/m.test(rest) || /flag\.|define/.test(key.before) || looksLikePassword(value);
      // Erlang's {password, "…"}, and flag.StringVar(&to, "password", "…", "help")
      if (key.strength === 'sure' && /(?:^|[\s[,])\{$|Var\(&[\w.]+, "$/.test(key.before)) return true;
      return (
        key.strength === 'sure' &&
        (looksLikePassword(value) ||
          ((looksGenerated(value) || isWordWithDigit(value)) && /[([{]["']?$/.test(key.before)))
      );
    },
  },
  // option("--password", default="…"), var("PASSWORD").unwrap_or("…") and {{ password | default("…") }}
  {
    after: sticky(
      String.raw`["'],(?:[^()\n]{0,80},)?${GAP}(?:default|fallback)\w{0,6}${SPACE}[=:]${SPACE}|["']\)(?:\.(?:unwrap_or|unwrap_or_else|orElse|getOrElse)\((?:\|_?\| )?| \{ )|(?:["']\))? ?\| ?(?:default|d)[( ]`,
    ),
  },
  // A browser test's field("Password").fill("…")
  {
    after: sticky(String.raw`["'\])]{1,4}\.(?:fill|type|send_?[kK]eys|setValue)\(|["'], with: `),
    applies: ({ key }) => key.strength === 'sure',
  },
  // setPassword("…"), a builder's password("…"), and password{"…"}
  {
    after: sticky(`[({]${GAP}(?:${WRAPPER})?`),
    applies: ({ key, value, rest }) => {
      if (!/^(?:\.\w+\(\))?\s*[)}]/.test(rest)) return false;
      const method = key.name.slice(key.name.lastIndexOf('.') + 1);
      if (/^(?:set|with)/i.test(method) || looksGenerated(value)) return true;
      return namesPassword(key.name) && !/^(?:get|read|ask|prompt|find|load|is|has[^h])/i.test(method);
    },
  },
  // #define PASSWORD "…", --password "…", Gradle's storePassword "…", and the password "…" in a sentence
  {
    after: sticky('[ \\t]{1,60}'),
    applies: ({ key, value, syntax }) => {
      if (IS_CONCATENATION.test(value) || /^--?[a-z]/.test(value)) return false;
      if (key.name.startsWith('-') || syntax === 'settings' || /(?:#define|ENV) +$/.test(key.before)) return true;
      // A name of several words is no word of a sentence, so what follows it is its value in any language.
      const isName = /[a-z][A-Z]|\w[_.-]\w/.test(key.name) && /(?:^|\s)$/.test(key.before) && !isSentence(key.before);
      const isStatement = (isName || STARTS_STATEMENT.test(key.before)) && !/^\s|\s$/.test(value) && syntax !== 'prose';
      return (
        key.strength === 'sure' &&
        (isStatement || isUnfamiliar(value) || looksLikePassword(value) || looksGenerated(value))
      );
    },
  },
  // Android's buildConfigField "String", "PASSWORD", "\"…\""
  { after: sticky(String.raw`["'], ["'](?=\\?")`), applies: ({ key }) => /["']String["'], ["']$/.test(key.before) },
  // A tool's `set "Smtp:Password" "…"`, and Robot Framework's `${PASSWORD}  …`
  {
    after: sticky(`["'] `),
    applies: ({ key }) =>
      key.strength === 'sure' && /\b(?:set|setx|add|put|config) (?:-\S+ )*["'][\w:]*$/.test(key.before),
  },
  {
    after: sticky(String.raw`\} ?=? {2,60}(?<value>\S+(?: \S+){0,8})`),
    applies: ({ key }) => key.before === '${',
  },
  // <password>…</password> and <entry key="password">…</entry>
  {
    after: sticky(String.raw`(?:["']?(?: [^<>\n]{1,100})?)>${GAP}<!\[CDATA\[(?<value>[^\r\n]{1,500}?)(?=\]\]>)`),
    applies: ({ key }) => /<(?:\w+:)?$|(?:name|key)=["']$/.test(key.before),
  },
  {
    after: sticky(String.raw`(?:["']?(?: [^<>\n]{1,100})?)>${GAP}(?<value>[^<>\s]+(?: [^<>\s]+){0,8})(?=${GAP}</)`),
    applies: ({ key }) =>
      key.name !== 'key' && /<(?:\w+:)?$|<(?!a |label|button|span|div)[^<>]*(?:name|key)=["']$/.test(key.before),
  },
  // ${PASSWORD:-…}, and Spring's ${db.password:…}
  {
    after: sticky(String.raw`:[-=]?(?<value>[^\s{}$?+"'][^\s{}"']{0,200})(?=\})`),
    applies: ({ key }) => key.before.endsWith('${'),
  },
  // password=${2:-…}
  {
    after: sticky(String.raw`="?\$\{\w{1,60}:?[-=](?<value>[^\s{}$"']{1,200})(?=\})`),
    applies: ({ key }) => namesPassword(key.name),
  },
  // Connection strings: Server=db;Password=two words; and ODBC's PWD={…}
  {
    after: sticky(String.raw`=\{(?<value>[^{}\r\n]{1,100})(?=\})`),
    // In code, braces round a name are a template's slot.
    applies: ({ key, value, syntax }) =>
      /=[^=;]*; ?$/.test(key.before) &&
      (looksLikePassword(value) ||
        (syntax !== 'code' && syntax !== 'prose' && !/pass|pwd|secret|^\d$/i.test(value)) ||
        /Driver=\{[^}]* /i.test(key.before) ||
        !/^[\w.[\]'"()]+$/.test(value)),
  },
  {
    after: sticky(String.raw` ?= ?(?<value>[^\s;"'\`<>\\{][^;"'\`<>\\\r\n]{0,100})(?<! )(?=;|["'<])`),
    applies: ({ key }) =>
      /(?:server|host|source|user|uid|id|name|database|catalog|port) ?=[^=;]*; ?$/i.test(key.before) &&
      /["'=]\w[\w ]*=/.test(key.before),
  },
  // Queries and forms: ?token=…& and 'password=…&user=app'
  {
    after: sticky(String.raw`=(?<value>(?:[^\s;&,"'\`<>\\()]|[,&](?=\w{1,30}(?![\w=;.[-])))+)`),
    applies: ({ key, value, rest }) =>
      !/^[>(]/.test(rest) &&
      !value.startsWith('{') &&
      (IN_CONNECTION_STRING.test(key.before) ||
        (key.strength === 'sure' && /["']$/.test(key.before) && /^(?:[&;]\w|["'])/.test(rest))),
  },
  // set "PASSWORD=two words"
  {
    after: sticky(String.raw`=(?<value>[^"\r\n=]{1,100})(?=")`),
    applies: ({ key, syntax }) => hasBareValues(syntax) && key.before.endsWith('"'),
  },
  // A line of a settings file, up to its comment.
  {
    after: sticky(String.raw`["']?${SPACE}(?:=>|=|::?)${SPACE}(?:&\w{1,60} |!!\w{1,10} )?${REST_OF_LINE}`),
    applies: ({ key, value, syntax }) => {
      if ((syntax !== 'settings' && syntax !== 'yaml') || !STARTS_LINE.test(key.before) || /^\w+,$|\\$/.test(value))
        return false;
      // Outside YAML, a sign at the start is part of a password unless it opens a string, a list or a mapping.
      const isOddPassword = syntax === 'settings' && /^[&*!|>]\S+$|^[([{][^\s"']*[^\s)\]}"',]$/.test(value);
      return (
        !IS_CODE.test(value) || (key.strength === 'sure' && (isOddPassword || /^[!&*]\S*\d\S*[!#$%@]/.test(value)))
      );
    },
  },
  // A generated password whose brackets or first sign make it look like code.
  {
    after: sticky(String.raw`${SPACE}=${SPACE}(?<value>[^\s"'\`]{12,100})(?!\S)`),
    applies: ({ key, value, syntax }) =>
      syntax === 'settings' && STARTS_LINE.test(key.before) && looksGenerated(value.replace(/\W/g, '')),
  },
  // A value of several words in a flow mapping.
  {
    after: sticky(String.raw`: (?<value>[^\s"'{}[\],&*!|>#]+(?: [^\s{}[\],#]+){1,8})(?= ?[,}])`),
    applies: ({ key, syntax }) => syntax === 'yaml' && /\{(?:[^{}]*,)? ?$/.test(key.before),
  },
  // A password of digits, written as a number.
  {
    after: sticky(String.raw`["']?${SPACE}[=:]${SPACE}(?<value>\d{4,20})(?=${SPACE}(?:[,;)}\r\n]|$))`),
    applies: ({ key }) =>
      key.strength === 'sure' && namesPassword(key.name) && !/^[A-Z][a-z]+[A-Z][a-z]+[A-Z]|^[A-Z_]+$/.test(key.name),
  },
  // PASSWORD=… as a word of a command, and in a flow mapping.
  {
    after: sticky(String.raw`(?:${SPACE}[?:]=${SPACE}|=|: )(?<value>[^\s"'\`,;(){}\\]+)`),
    applies: ({ key, value, syntax, rest }) => {
      if (/^[(){\\]/.test(rest) || isTitle({ key, value, syntax, rest })) return false;
      if (!hasBareValues(syntax)) return isBareSecret(key, value) || (isOption(key) && isPositionalPassword(value));
      return (
        !IS_CODE.test(value) &&
        (!/\w $/.test(key.before) ||
          /[A-Z]{3}|^-|\./.test(key.name) ||
          /(?:^| )-\S|\w=\S+ $/.test(key.before) ||
          isBareSecret(key, value))
      );
    },
  },
  // ENV PASSWORD …, --password …, and the `requirepass …` of some servers.
  {
    after: sticky(String.raw`[ \t]{1,60}(?:\\\r?\n${SPACE}|--plaintext )?(?<value>[^\s"'\`=:<|&;\\(-][^\s"'\`]*)`),
    applies: ({ key, value, syntax, rest }) => {
      if (/^\W*(?:ENV|setenv|setx|SetEnv|set -\w+) +$/.test(key.before)) return true;
      if (/\b(?:set|add|put) (?:-\S+ )*(?:\S+:)?$/.test(key.before) && /[_.]/.test(key.name) && key.strength === 'sure')
        return hasBareValues(syntax) ? isPositionalPassword(value) : isBareSecret(key, value);
      if (!key.name.startsWith('-')) return key.strength === 'sure' && isDirective({ key, value, syntax, rest });
      if (!isPositionalPassword(value) || !/(?:^|\s)$/.test(key.before)) return false;
      // A help text goes on with words about the option.
      if (/^\s*(?:#|\/\/|\*)? ?$/.test(key.before) && isFamiliar(value) && /^ [a-z]/.test(rest)) return false;
      if (!key.name.startsWith('--') && key.strength !== 'sure') return false;
      return (
        (syntax === 'shell' && (key.strength === 'sure' || key.name.endsWith('token'))) ||
        /\d/.test(value) ||
        (key.strength === 'sure' && isUnfamiliar(value)) ||
        (isOption(key) && !/^[A-Z_]+$|^[[{$]/.test(value))
      );
    },
  },
  // - --password
  // - …
  {
    after: sticky(String.raw`["']?\r?\n${SPACE}- ["']?(?<value>[^\s"'-][^\r\n"']{0,200})`),
    applies: ({ key }) => key.name.startsWith('--') && key.strength === 'sure' && /- ["']?$/.test(key.before),
  },
  // A line of a .env file, pasted into prose.
  {
    after: sticky(String.raw`=(?<value>[\w\u00c0-\u04ff!@#%^*+/-]+)(?![^\s"'\`])`),
    applies: ({ key, value }) => key.strength === 'sure' && !/[a-z]|^PWD$/.test(key.name) && /\p{Ll}/u.test(value),
  },
  // password = … in prose.
  {
    after: sticky(String.raw` = (?<value>[^\s"'\`,;(){}\\]+)(?!\S)`),
    applies: ({ key, value }) => isBareSecret(key, value),
  },
  // A line of prose that holds only `Password: …`.
  {
    after: sticky(String.raw`\*{0,2}:\*{0,2} {1,8}\`?(?<value>[^\s\`]{4,100})(?<![,;.{(])(?=\`?${SPACE}(?:[\r\n]|$))`),
    applies: ({ key, value, syntax }) =>
      syntax === 'prose' &&
      key.strength === 'sure' &&
      namesPassword(key.name) &&
      /^(?:[*>-] )?\*{0,2}(?:\w+ )?$/.test(key.before) &&
      !/pass|[[(<]/i.test(value),
  },
  // "The password is …" and "the password for staging: …"
  {
    after: sticky(
      String.raw`(?: (?:for|of|on) [\w@.\`-]{1,40}(?: [\w-]{1,20})?)?(?: (?:is|was|to|is now|is still))?:? ["'\`]?(?<value>[^\s"'\`]{5,100}[^\s"'\`.,;:)])(?=[.,;:)]?(?:[\s"'\`]|$))`,
    ),
    applies: ({ key, value }) =>
      /^(?:password|passphrase|pw|pwd)$/i.test(key.name) &&
      (looksLikePassword(value) || /^[a-z]{4,}\d{1,4}$/.test(value)) &&
      !/^\w*(?:pass|pwd)\w*$/i.test(value),
  },
];

/** Whether it is a line of a server's settings, or `user ann password …` among the words of a command. */
function isDirective({ key, value, syntax, rest }: Assignment): boolean {
  if (!hasBareValues(syntax) || key.name === 'proxy_pass') return false;
  if (/^\s*$/.test(key.before)) return syntax === 'settings' && !isSentence(value + rest.replace(/(?:\s#|\n).*/s, ''));
  return (
    (/^[^#"']*\b(?:user(?:name)?|login|name|ssid) [^\s,]+ $/.test(key.before) ||
      (/\w-\w|^requirepass|[a-z]P/.test(key.name) && !/#|sentinel/.test(key.before) && isUnfamiliar(value))) &&
    !isSentence(key.before) &&
    isPositionalPassword(value)
  );
}

/** Whether it is part of a quoted title, such as "the secret: verify its name", which goes on with words. */
function isTitle({ key, value, rest }: Assignment): boolean {
  const isQuoted = /"[^"=]*$/.test(key.before) && !/^[A-Z_]+$/.test(key.name);
  return isQuoted && /^ [a-z]+ [a-z]/.test(rest) && isFamiliar(value.replace('/', ' '));
}

/** Whether `--password` follows a command's other words, and is not the subject of a sentence. */
function isOption({ name, strength, before }: LocatedKey): boolean {
  return strength === 'sure' && name.startsWith('-') && /(?:^|\s)--?\w[^,|]* $/.test(before) && !/\[/.test(before);
}

/** Whether an unquoted word in code or prose is a secret. It must look like no name that a programmer would choose. */
function isBareSecret(key: LocatedKey, value: string): boolean {
  if (/[[\]<>]|^[$@*&!:/-]|^0x|^[A-Za-z_$][\w$]*(?:[.?!:-]{1,2}[A-Za-z_$][\w$]*)*\.[A-Za-z_$][\w$]*!?$/.test(value))
    return false;
  if (/^\w+(?:Key|Token|Pwd|Pass|Password)(?:[A-Z][a-z]+\d?)?$/.test(value)) return false;
  if (looksGenerated(value)) return true;
  if (key.strength !== 'sure' || !/[a-z]/i.test(value)) return false;
  return (
    value.length >= 7 &&
    /\d/.test(value) &&
    !/(?:password|secret|token|key|string|array)_?\d{0,2}$|^[A-Z\d]*_[A-Z\d_]*$/i.test(value)
  );
}

/** Whether the key is a branch of a condition, a `case` label or an alias, whose `:` or `=` assigns nothing. */
export function isNotAssignment(key: LocatedKey): boolean {
  return /(?:\? |case |alias )["'`]?$/.test(key.before);
}
