import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import tokenShapes from '../../data/token-shapes.json' with { type: 'json' };
import { createMasker } from '../../src/secrets/masker.ts';
import { hasPlaceholder, PLACEHOLDER_EXAMPLE } from '../../src/secrets/placeholder.ts';
import { githubToken, KEY_ROWS, noise, pem } from './fake-secrets.ts';

const maskFile = (path: string, text: string) => createMasker({}).maskFile(path, text);
const mask = (text: string) => createMasker({}).mask(text);
const numbered = (text: string) => text.replace(/^/gm, (_, index) => `${index + 1} + `);

/** `§` stands for the value. */
const HOLDERS = [
  ['a.toml', 'password = "§"'],
  ['a.toml', "[db]\nstripe_key = '§' # live"],
  ['a.toml', 'credential = """§"""'],
  ['a.yml', 'db:\n  password: § # rotate'],
  ['a.yml', 'db:\r\n  token: §\r\n  port: 1\r\n'],
  ['a.yml', '# secret: §'],
  ['a.yml', 'password: |\n  §\nuser: app'],
  ['a.yml', '- api_key: >-\n    §\n  user: app'],
  ['a.yml', 'password:\n  §\n'],
  ['a.yml', 'password: &shared §'],
  ['a.yml', 'db: { user: app, password: §, port: 1 }'],
  ['a.yml', 'env:\n  - name: DB_PASSWORD\n    value: §'],
  ['a.yml', 'env:\n  - name: DB_PASSWORD\n    value: "§"'],
  ['a.yml', 'environment:\n  - POSTGRES_PASSWORD=§'],
  ['a.yml', 'data:\n  anything: §\nkind: Secret\n---\nkind: ConfigMap\ndata:\n  anything: shown'],
  ['a.yml', 'password:\n  type: string\n  value: § # rotate'],
  ['a.yml', 'password: { value: §, source: vault }'],
  ['a.yml', 'api_keys:\n  stripe: "§"\n  owner_id: team2024a'],
  ['a.yml', 'passwords:\n  - §\nuser: app'],
  ['a.yml', 'passwords:\n- §\nuser: app'],
  ['a.yml', 'api_keys: [§]'],
  ['a.yml', 'credentials:\n  key:\n    §'],
  ['a.toml', '[passwords]\r\nalice = "§"\r\n[hosts]\r\nalice = "server2024a"'],
  ['a.toml', 'credential = { value = "§" }'],
  ['a.ini', '[api_keys]\nstripe = §'],
  ['a.tf', 'variable "db_password" {\n  type = string\n  default = "§"\n}'],
  ['a.json', '{"credential": {"kind": "basic", "value": "§"}}'],
  ['a.json', '{"passwords": {"ann@example.test": "§"}}'],
  ['a.json', '{"passwords": ["§"]}'],
  ['a.ts', "const credentials = { user: 'deploy2024', pass: '§' };"],
  ['a.json', '{"apiKey":"§","user":"app"}'],
  ['a.json', '{"name": "DB_PASSWORD", "value": "§"}'],
  ['a.json', '{"body": "{\\"password\\": \\"§\\"}"}'],
  ['a.xml', '<password>§</password>'],
  ['a.xml', '<password><![CDATA[§]]></password>'],
  ['a.xml', '<add key="ClientSecret" value="§" />'],
  ['a.xml', '<user name="app" password="§"/>'],
  ['a.ini', '[db]\n; password = §'],
  ['a.properties', 'spring.datasource.password=§'],
  ['a.properties', 'password=$' + '{DB_PASSWORD:§}'],
  ['.env', '\uFEFFSECRET_KEY_BASE=§'],
  ['.env.production', 'export MAILGUN_KEY=§'],
  ['.npmrc', '//registry.example.test/:_authToken=§'],
  ['.netrc', 'machine example.test login app password §'],
  ['redis.conf', 'requirepass §'],
  ['Dockerfile', 'ENV DB_PASSWORD §'],
  ['Dockerfile', 'ENV A=1 DB_PASSWORD=§ B=2'],
  ['a.sh', 'PGPASSWORD=§ psql'],
  ['a.sh', 'login --password § --verbose'],
  ['a.sh', 'echo "$' + '{API_TOKEN:-§}"'],
  ['a.sh', 'curl -s -u app:§ https://example.test'],
  ['a.sh', 'mysql -u root -p§ shop'],
  ['a.sh', 'curl -H "Authorization: Bearer §"'],
  ['a.sql', "CREATE USER app WITH PASSWORD '§';"],
  ['a.sql', "CREATE USER app IDENTIFIED BY '§';"],
  ['a.ts', "const password: string = '§';"],
  ['a.ts', "const secret = process.env.JWT || '§';"],
  ['a.ts', "connect(process.env['DB_PASSWORD'] ?? '§');"],
  ['a.ts', "const clientSecret =\n  '§';\n"],
  ['a.ts', '// const apiKey = `§`;'],
  ['a.ts', "if (password === '§') admit();"],
  ['a.ts', "headers: { Authorization: 'Basic §' }"],
  ['a.py', 'SECRET_KEY = os.getenv("SECRET_KEY", "§")'],
  ['a.py', 'token: Optional[str] = b"§"'],
  ['a.go', 'password := "§"'],
  ['a.go', 'var jwtKey = []byte("§")'],
  ['a.go', 'const password string = "§"'],
  ['a.go', 'sql.Open("mysql", "app:§@tcp(db)/shop")'],
  ['a.rs', 'const API_KEY: &\'static str = "§";'],
  ['a.php', "['password' => '§']"],
  ['a.java', 'source.setPassword("§");'],
  ['a.c', '#define WIFI_PASSWORD "§"'],
  ['a.c', 'char password[] = "§";'],
  ['a.cs', 'Open("Server=db;User Id=sa;Password=§;Encrypt=true");'],
  ['a.md', 'postgres://app:§@db.example.test/shop'],
  ['a.md', 'redis://:§@cache'],
  ['a.md', 'https://example.test/feed?access_token=§&page=2'],
  ['a.md', 'Log in with password: § and look.'],
];

describe('the value of a secret key', () => {
  test.each(HOLDERS)('is masked, and nothing else, in %s: %j', async (path, holder) => {
    for (const value of ['hunter2hunter', noise(24)]) {
      expect(await maskFile(path, holder.replace('§', value))).toBe(holder.replace('§', PLACEHOLDER_EXAMPLE));
    }
  });

  test.each([
    ['a.toml', 'password = """\n§\n"""'],
    ['a.toml', "secret = '''\r\n§\r\n§'''"],
    ['.env', 'SIGNING_KEY="§\n§"'],
    ['a.toml', 'api_keys = [\n  "§",\n  "§",\n]'],
    ['a.json', '{"tokens": ["§", "§"]}'],
    ['a.yml', 'tokens: [§, "§",\n  §\n]'],
    ['a.yml', 'tokens:\n  - §\n  - §'],
    ['a.yml', 'secrets:\n  stripe: §\n  password: §'],
    ['a.json', '{"credentials": {"password": "§", "stripe": "§"}}'],
    ['a.json', '{"password":\n  "§"\n}'],
    ['a.py', 'SECRET_KEY = (\n    "§"\n    "§"\n)'],
    ['a.py', 'password = f"§"'],
    ['a.rs', 'let password = r#"§"#;'],
  ])('is masked in a list or over several lines, in %s: %j', async (path, holder) => {
    expect(await maskFile(path, holder.replaceAll('§', noise(24)))).toBe(holder.replaceAll('§', PLACEHOLDER_EXAMPLE));
  });

  test.each([
    ['a.yml', 'password: §', 'correct horse battery staple'],
    ['a.yml', 'password: §', 'swordfish'],
    ['a.yml', 'password: §', '123456'],
    ['a.md', 'Run with `DB_PASSWORD=§`.', 'swordfish'],
    ['.env', 'DB_PASS=§', 'p@ss#w0rd;x'],
    ['a.py', 'password = "§"', 'it\\"s-h1dden'],
    ['a.py', 'password = "§"', '$ecr3t!pw'],
    ['.env', 'DB_PASSWORD=§', `&${noise(16)}`],
    ['.env', 'DB_PASSWORD=§', `${noise(16)}(x)`],
    ['a.ini', 'password = §', `{${noise(16)}`],
    ['a.yml', 'tokens:\n  - "§"', `!${noise(24)}`],
    ['a.yml', "password:\n  value: '§'", '*hunter2'],
    ['a.yml', 'password:\n  §', "pa'ss1word"],
    ['a.py', 'url = "amqp://app:§@broker"', 'p@ss!word'],
  ])('is masked whole in %s: %j with %j', async (path, holder, value) => {
    const text = holder.replace('§', () => value);
    expect(await maskFile(path, text)).toBe(holder.replace('§', PLACEHOLDER_EXAMPLE));
  });
});

test('the last entry of a long mapping is masked like the first', async () => {
  const entries = Array.from({ length: 500 }, (_, index) => `user${index} = "hunter2-${index}"`);
  for (const text of [`[passwords]\n${entries.join('\n')}`, `passwords = { ${entries.join(', ')} }`]) {
    expect(await maskFile('a.toml', text)).not.toContain('hunter2');
  }
});

const ORDINARY = [
  ['a.py', "def login(user=None, password=None, port=1):\n  user_pass = '%s:%s' % pair"],
  ['a.ts', '// Give `apiKey` or `authToken`.\nconst X_EC2_TOKEN = "x-ec2-token";'],
  ['package.json', '{"@octokit/auth-token": "^6.0.0"}'],
  ['a.py', 'token = lexer.next()'],
  ['a.py', 'sort_key = "name"\nmax_tokens = 4096\ntoken = "("\nkey = "user:1"'],
  ['a.py', 'connect(password=password, token=self.token2, api_key=key)'],
  ['a.py', 'password = getpass("Password: ")\nsecret = os.environ["SECRET"]'],
  ['a.py', 'ACCESS_TOKEN = "access_token"\nAPI_KEY = "X-Api-Key"\nPASSWORD_FIELD = "pw1"'],
  ['a.py', 'url = f"postgres://{user}:{password}@{host}"'],
  ['a.py', 'hidden = ["password", "secret", "token", "cookie"]'],
  ['a.py', 'tokens = ["IDENTIFIER", "left_paren"]\nsecrets = ("db_password", "api_key")'],
  ['a.toml', 'password = ""\nuser="app"'],
  ['a.ts', 'interface Login { password: string; token?: Uint8Array }'],
  ['a.ts', 'const type = hidden ? "password" : "email";'],
  ['a.ts', 'if (typeof password === "string") log("password=" + password + "&x");'],
  ['a.ts', "fetch(url, { credentials: 'same-origin', headers: { Authorization: `Bearer $" + '{token}` } });'],
  ['a.ts', "const url = 'http://localhost:3000/@scope/name';"],
  ['a.ts', `if (text.startsWith('${pem()[0]}')) return parse(text);`],
  ['a.json', '{"password": "Password", "newPassword": "Enter a new password", "secret": "Секрет"}'],
  ['a.json', '{"password": "パスワード", "token": "Jeton d\'accès", "js-tokens": "^4.0.0"}'],
  ['locales/de.yml', 'password: kennwort'],
  ['a.yml', 'password: $' + '{DB_PASSWORD}\ntoken: $' + '{{ secrets.TOKEN }}\nsecret: "{{ vault_secret }}"'],
  ['a.yml', 'permissions:\n  id-token: write\nsecrets: inherit\npersist-credentials: false'],
  ['a.yml', 'password:\n  type: string\n  minLength: 8\nsecrets:\n  - db_password'],
  ['a.yml', 'secrets: [db_password_v2, tls-2024]\ncredentials:\n  driver: postgres16'],
  ['a.yml', 'password:\n  default: null\n  example: Summer\nsecrets:\n  db:\n    file: ./db.txt'],
  ['a.ts', "const token = { type: 'word', value: 'hello' }, password = { value: input.value, default: '' };"],
  ['a.php', "['password' => ['required', 'min:8', 'confirmed']]"],
  ['a.json', '{"token": {"value": "#ff0000"}, "tokens": {"primary": "blue500dark"}}'],
  ['a.json', `{"node_modules/js-tokens": {"version": "4.0.0", "integrity": "sha512-${noise(40)}"}}`],
  ['a.yml', 'private_key: /etc/ssl/server.key\nsecretName: tls\nkey: node-modules-v1'],
  ['a.toml', 'sort_key = "created_at"\nmax_tokens = 4096\ntoken_ttl = "15m"'],
  ['.env', 'PASSWORD=\nAPI_KEY=<your key>\nTOKEN=$OTHER'],
  ['a.sh', 'TOKEN=$(cat token.txt)\nPASSWORD="$1"'],
  ['a.pem', pem('CERTIFICATE').join('\n')],
  ['sums.txt', ['a1', 'b2', 'c3', 'd4'].map((pair) => pair.repeat(32)).join('\n')],
];

test.each(ORDINARY)('ordinary code stays readable, also inside a prompt, in %s: %j', async (path, text) => {
  expect(await maskFile(path, text)).toBe(text);
  expect(mask(numbered(text))).toBe(numbered(text));
});

test.each([
  githubToken(),
  `AK${'IA'}${noise(16).toUpperCase()}`,
  `gl${'pat'}-${noise(20)}`,
  `sk-${'ant'}-api03-${noise(90)}`,
  `sk-${'proj'}-${noise(90)}`,
  `AI${'za'}${noise(35)}`,
  `sk_${'live'}_${noise(24)}`,
  `xo${'xb'}-1234567890-${noise(24)}`,
  `np${'m'}_${noise(36)}`,
  `ey${'J'}${noise(20)}.ey${'J'}${noise(30)}.${noise(43)}`,
])('known token shape %# is masked wherever it stands', (token) => {
  for (const holder of ['§', 'use("§")', '+§', '-§', 'a\\n§', 'x%3D§', 'https://example.test/§']) {
    expect(mask(holder.replace('§', token))).toBe(holder.replace('§', PLACEHOLDER_EXAMPLE));
  }
});

describe('a private key', () => {
  test.each([
    ['as a file', pem().join('\n')],
    ['with CRLF', pem().join('\r\n')],
    ['escaped in JSON', JSON.stringify({ pem: pem().join('\n') })],
    ['on one line', pem().join(' ')],
    [
      'as joined strings',
      pem()
        .map((row) => `  "${row}\\n" +`)
        .join('\n'),
    ],
    [
      'commented out',
      pem()
        .map((row) => `# ${row}`)
        .join('\n'),
    ],
    ['in numbered lines', numbered(pem().join('\n'))],
    ['with headers', pem().toSpliced(1, 0, 'Proc-Type: 4,ENCRYPTED', 'DEK-Info: AES-128-CBC,0F', '').join('\n')],
    ['cut before its end', pem().slice(0, 3).join('\n')],
    ['cut after its start', pem().slice(-3).join('\n')],
    ['cut at both ends', pem().slice(2, 5).join('\n')],
  ])('is masked %s, and lines keep their numbers', (_, text) => {
    const masked = mask(`before\n${text}\nafter()`);
    for (const row of KEY_ROWS) expect(masked).not.toContain(row.slice(1, 9));
    expect(masked.split('\n')).toHaveLength(text.split('\n').length + 2);
    expect(masked).toMatch(/^before\n.*\nafter\(\)$/s);
    expect(mask(masked)).toBe(masked);
  });
});

describe('our own secrets', () => {
  const value = `${noise(17)}/+&`;

  test.each(['GITLAB_TOKEN', 'SYSTEM_ACCESSTOKEN', 'CI_JOB_TOKEN', 'SECONDLOOK_API_KEY', 'SECONDLOOK_WEBHOOK_SECRET'])(
    '%s is masked by value',
    (name) => expect(createMasker({ [name]: `${value}\n` }).mask(`a ${value} b`)).toBe(`a ${PLACEHOLDER_EXAMPLE} b`),
  );

  test('are masked when percent-encoded, or in base64 behind any user name', () => {
    const masker = createMasker({}, [value]);
    expect(masker.mask(encodeURIComponent(value))).toBe(PLACEHOLDER_EXAMPLE);
    for (const user of ['', ':', 'a:', 'oauth2:']) {
      expect(masker.mask(btoa(user + value))).toMatch(/^.{0,10}\[masked-secret-\d\].{0,3}$/);
    }
  });

  test("a database URL's password is masked, and its host is not", () => {
    const masker = createMasker({ DATABASE_URL: `postgres://app:${encodeURIComponent(value)}@db/shop` });
    expect(masker.mask(`db refused ${value}`)).toBe(`db refused ${PLACEHOLDER_EXAMPLE}`);
  });

  test('a stand-in such as "ollama" does not hide that word in code', () => {
    const env = { SECONDLOOK_API_KEY: 'ollama', DATABASE_URL: 'postgres://a:postgres@db', PWD: '/srv/app1' };
    expect(createMasker(env).mask('ollama postgres /srv/app1')).toBe('ollama postgres /srv/app1');
  });
});

test('the same value has the same number in every file of a run', async () => {
  const masker = createMasker({});
  await masker.maskFile('a.txt', `${githubToken('a')} ${githubToken('b')}`);
  expect(masker.mask(`${githubToken('b')} ${githubToken('a')}`)).toBe('[masked-secret-2] [masked-secret-1]');
});

test('a placeholder is recognised without its brackets', () => {
  expect([PLACEHOLDER_EXAMPLE, '"masked-secret-12"', 'a masked secret'].map(hasPlaceholder)).toEqual([
    true,
    true,
    false,
  ]);
});

test('any mix of lines keeps its line count, and masking it again inside a prompt changes nothing', async () => {
  const line = fc.constantFrom(...[...HOLDERS, ...ORDINARY].map(([, text]) => text.replace('§', noise(20, text))));
  const path = fc.constantFrom('a.ts', 'a.yml', '.env', 'a.sh');
  await fc.assert(
    fc.asyncProperty(path, fc.array(line, { maxLength: 8 }), async (name, lines) => {
      const masker = createMasker({});
      const masked = await masker.maskFile(name, lines.join('\n'));
      expect(masked.split('\n')).toHaveLength(lines.join('\n').split('\n').length);
      expect(masker.mask(numbered(masked))).toBe(numbered(masked));
      expect(await masker.maskFile(name, masked)).toBe(masked);
    }),
    { seed: 1, numRuns: 300 },
  );
});

test.each(Object.entries(tokenShapes))(
  'the shape of %s captures nothing, which would shift the issuers',
  (_, shape) => {
    expect([...new RegExp(`${shape}|`).exec('')]).toEqual(['']);
  },
);
