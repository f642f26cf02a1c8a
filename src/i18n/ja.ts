import type { Cap } from '../core/reason.ts';
import type { ENGLISH } from './en.ts';
import { formatCount, formatUsd, helpTable } from './format.ts';

const number = (count: number): string => formatCount(count, 'ja');

const ROTATE_SECRET =
  'リポジトリを読める人は誰でも利用でき、行を削除しても git の履歴に残ります。無効化したうえで、新しい値は環境変数かシークレットストアから読み込んでください。';

const amount = ({ unit }: Cap, value: number): string =>
  unit === 'tokens' ? `${number(value)} トークン` : formatUsd(value);

function capName(cap: Cap): string {
  const limit = `${cap.period === 'day' ? '1日' : '1か月'}あたりの支出の上限`;
  const whose = {
    project: `このプロジェクトの${limit}`,
    share: `サービス全体の${limit}のうち、このプロジェクトが使える分`,
    service: `サービス全体の${limit}`,
  };
  return `${whose[cap.scope]} (${amount(cap, cap.limit)}、${cap.name} で設定)`;
}

export const JAPANESE: typeof ENGLISH = {
  comma: '、',
  andMore: (count) => `ほか${number(count)}件`,

  severity: { critical: '致命的', major: '重要', minor: '軽微', info: '参考' },
  category: {
    bug: 'バグ',
    security: 'セキュリティ',
    performance: 'パフォーマンス',
    guideline: 'ガイドライン',
    comment: 'コメントとの矛盾',
    other: 'その他',
  },
  lines: (range) => `${range}行目`,
  removed: (place) => `${place}（削除行）`,
  confidence: '確信度',
  rule: 'プロジェクトのルール',
  ruleOf: {
    company: '全社ルール',
    shared: '共有ルール',
    repository: 'リポジトリのルール',
    folder: 'フォルダーのルール',
  },
  requiredBy: '要件の出典',
  unmetRequirement: '未達の要件',
  sameCause: '同じ原因の箇所',
  suggestedFix: '修正案',
  uncheckedFix: '修正案（未検証）',
  shortened: 'コメントの文字数制限のため、一部を省略しました。',

  findings: (count) => `指摘${number(count)}件`,
  needPerson: (count) => `うち ${number(count)} 件は人の判断が必要`,
  noFindings: '問題は見つかりませんでした',
  noOpenFindings: '未解決の指摘はありません',
  noComments: 'コメントはありませんが、保留した指摘があります',
  nothingToReview: 'レビュー対象がありません',
  skipped: 'レビューをスキップしました',
  checksOnly: '自動チェックのみ（モデルはこの変更を読んでいません）',
  partial: 'レビューは完了していません',
  failed: 'レビューに失敗しました',
  waiting: 'レビューは待機中です',
  notClean: 'ここに挙がっていない不具合が残っている可能性があります。',
  preview: 'プレビュー（モデルには何も送信していません）',

  paused: 'レビューは一時停止中です。再開するには `/secondlook resume` とコメントしてください。',
  postedResolved: 'マージを妨げないよう、スレッドは解決済みとして投稿しています。ここに挙げた指摘は未対応です。',
  ceiling: {
    threads: 'スレッド数が上限に達したため、以降の指摘はこのサマリーにのみ記載します。',
    spend: '費用が上限に達したため、以降の変更はレビューしません。',
  },
  needsPerson: '人の判断が必要',
  needsPersonHint:
    '合意に至らなかった指摘です。修正されるか、「対応しません」と返信されるか、スレッドが解決されるまで未解決のままです。',
  openFindings: '未解決の指摘',
  unposted: {
    'already-raised': 'コメントで指摘済み',
    'over-limit': '未解決（コメント数の上限を超過）',
    'reviewed-before': '未解決（レビュー済みのコード）',
  },
  reviewer: {
    findings: (account) => `${account} によるレビュー`,
    leftOut: (account) => `${account} のマーカーは除外しました。読むには --bot-accounts で指定してください。`,
    bot: 'ボット',
    notBot: 'ボットの表示なし',
    member: 'プロジェクトのメンバー',
    notMember: 'プロジェクトのメンバーではない',
    membershipUnknown: 'メンバーかどうか確認できない',
    named: '--bot-accounts で指定済み',
    own: 'このトークンのアカウント',
  },
  byModel: 'モデル別の所見',
  modelFailed: '完了できませんでした',
  settledState: {
    fixed: '修正済み',
    withdrawn: '取り下げ',
    'wont-fix': '対応しない',
    resolved: '手動で解決',
    outdated: 'この変更の対象外になりました',
  },
  memory: {
    stillOpen: '未解決のまま',
    id: (id: string) => `ID ${id}`,
    dismissed: (count: number) => `却下済み: ${number(count)}`,
    howToDismiss: '修正が不要な指摘を却下するには: `secondlook dismiss ID`',
    onlyNew: (files: number) => `前回のレビュー以降の変更のみを読みました（${number(files)} ファイル）。`,
    openElsewhere: (count: number) => `--path の対象外にある未解決の指摘: ${number(count)}`,
    afresh: {
      full: '--full の指定により、最初からレビューしました。',
      'no-cache': '--no-cache の指定により、最初からレビューしました。',
      model: '前回とモデルが異なるため、最初からレビューしました。',
      settings: '設定が変わったため、最初からレビューしました',
      guidelines: 'ガイドラインまたは教訓が変わったため、最初からレビューしました。',
      unreadable: '前回のレビューの記録が壊れているか別のバージョンのものであるため、最初からレビューしました。',
    },
  },
  heldBack: {
    waived: '全社のものではない教訓により適用を見送った全社ルール',
    unverified: '未検証の指摘（誤りの可能性あり）',
    'low-confidence': '確信度が基準にわずかに届かなかった指摘',
    'below-severity': '重要度が基準未満の指摘',
    lesson: '過去のレビューの教訓により除外した指摘',
  },
  notes: {
    heading: 'メモ',
    count: (count) => `メモ${number(count)}件`,
    about: '直す価値はありますが、マージを止めるほどではない点です。',
    howToDecline: '不要なメモは、`/secondlook 対応しません:` に続けてタイトルをコメントすると消えます。',
    alsoAt: (places) => `ほかに ${places}`,
    notShown: (count) =>
      `メモ${number(count)}件はここに収まりませんでした。保存済みのメモは \`--format markdown\` ですべて表示できます。`,
    notKept: (count) =>
      `ほかのメモ${number(count)}件は容量が足りず保存できませんでした。メモが減ってから \`/secondlook review full\` で再確認できます。`,
    notPrinted: (count) => `ほか${number(count)}件（\`--format markdown\` ですべて表示できます）`,
  },
  failedChecks: '失敗したチェック',
  requirements: '要件',
  requirementsOf: (ticket) => `${ticket} の要件`,
  requirement: {
    met: '達成',
    'not-met': '未達',
    'not-checkable': '確認できません',
    'left-for-later': 'この変更の対象外',
  },
  guide: {
    decisions: '判断が必要な点',
    order: '読む順序',
    setApart: '機械的な変更',
    other: 'その他のファイル',
    generated: '自動生成またはサードパーティ',
    allFiles: 'グループ別の全ファイル',
    outdated: 'この案内は最新のプッシュより前に書かれたものです。',
  },
  lesson: '教訓',
  companyLesson: '全社の教訓',
  notReviewed: 'レビューできなかったファイル',
  leftOut: '対象外のファイル',
  fileReason: {
    generated: '自動生成',
    vendored: '外部のコード',
    'lock-file': 'ロックファイル',
    minified: '圧縮済み',
    ignored: '設定で除外',
    'never-send': 'モデルへの送信禁止',
    encrypted: '暗号化して保存',
    pointer: '別の場所にある内容へのポインタ',
    binary: 'バイナリ',
    submodule: 'サブモジュール',
    symlink: 'シンボリックリンク',
    'too-large': 'サイズ超過',
    'no-text-change': '内容の変更なし',
    'already-in-target': 'ターゲットブランチに反映済み',
    'outside-path': '--path の対象外',
    'no-model': 'モデル未設定',
    preview: 'プレビュー',
    budget: '予算切れ',
    deadline: '時間切れ',
    'model-error': 'モデルのエラー',
    unreadable: 'テキストとして読めませんでした',
  },
  notice: {
    'changes-review-rules': 'この変更はレビューのルールを書き換えるため、マージ先ブランチのルールを使いました',
    'setting-locked': '運用者がロックしているため、これらの設定は適用されませんでした',
    'setting-operator-only': '運用者だけが設定できるため、これらの設定は適用されませんでした',
    'setting-root-only': 'これらの設定はフォルダーごとに変えられないため、ルートのファイルでのみ有効です',
    'settings-invalid': 'フォルダーの設定に誤りがあるため使用しませんでした。詳細は `secondlook doctor` で確認できます',
    'settings-third-party': '外部コードやテスト用データの中の設定は `neverSend` だけが有効です',
    'folder-closed': '`neverSend` を読み取れなかったため、これらのフォルダーはモデルに送りませんでした',
    'never-send-negated': 'リポジトリの `neverSend` では `!` による除外はできないため、パスは送信禁止のままです',
    'extends-not-allowed': '運用者の `allowExtends` にプロジェクトが含まれていないため、共有設定を読みませんでした',
    'shared-withheld':
      '閲覧できない読者がいる可能性があるため、共有のガイドラインとルールは適用しませんでした。運用者の `quoteShared` で許可できます',
    'partial-search': 'リポジトリの一部しか検索できませんでした',
    'partial-history': 'git 履歴の一部しか読み取れませんでした',
    'context-narrowed':
      '予算内でより多くのファイルを確認するため、変更行の周辺のコードはわずかしかモデルに渡していません',
    'look-up-limit': 'コードの参照回数が上限に達しました',
    'link-unavailable': 'リンク先のリポジトリを読み込めませんでした',
    'links-closed':
      '作成者がプロジェクトのメンバーではないため、リンク先のリポジトリとサブモジュールは参照していません',
    'fallback-used': '代替モデルに切り替えました',
    'context-capped': '上限により、一部の情報をモデルに送りませんでした',
    'invalid-findings': '形式が正しくないため、読み取れなかった指摘があります',
    'unplaced-findings': '変更内に存在しないコードを引用していたため、除外した指摘があります',
    'unreadable-encoding': 'UTF-8 として読めません。`.secondlook.yml` の `encodings` に文字コードを指定してください',
    'parsing-stopped': '構文解析に時間がかかりすぎたため、一部のファイルはプレーンテキストとして読みました',
    'check-stopped': 'チェックが途中で停止しました',
    'guidelines-cut': 'ガイドラインが長いため、一部のみ送信しました',
    'guideline-unreadable': 'ガイドラインのファイルを読めませんでした',
    'untracked-files': 'git で追跡されていないファイルもレビューの対象になりました',
    'blobs-left-out': '次のファイルの埋め込みデータと機械生成の行は除外しました',
    'unmatched-results': '取り込んだレポートの一部の結果は、どのファイルにも一致しません',
    'assumed-price': '価格が不明なため、想定価格で支出の上限を適用しました',
    'ticket-unreadable': 'チケットを読み込めませんでした',
    'ticket-closed': 'このプルリクエストの閲覧者の一部が開けない可能性があるため、チケットを読みませんでした',
    'requirements-unchecked': '一部の要件を確認できませんでした',
  },

  filesReviewed: (reviewed, total) => `${number(total)}ファイル中${number(reviewed)}件をレビュー`,
  calls: (count) => `モデル呼び出し${number(count)}回`,
  tokens: (input, cached, output) =>
    `トークン: 入力${number(input)}${cached > 0 ? `（キャッシュ${number(cached)}）` : ''}、出力${number(output)}`,
  cost: '費用',
  atLeast: (figure) => `${figure} 以上`,
  unknown: '不明',
  summaryLink: 'サマリー',
  reviewedCommit: 'レビューしたコミット',

  wouldSend: 'レビュー対象',
  estimate: '見積もり',
  estimateCaveat: '初回の呼び出し分の見積もりです。コードの追加参照と検証の分は含みません。',
  dryRun: 'ドライラン（何も投稿していません）',
  nothingToPost: '投稿する内容はありません。',
  action: {
    post: 'コメントを投稿',
    reply: 'スレッドに返信',
    resolve: 'スレッドを解決',
    edit: 'コメントを編集',
    summary: 'サマリーを更新',
  },
  emptyChangeHint:
    'ファイルを編集するか、`--base REF` で比較先を指定してください。`secondlook demo` でサンプルも試せます。',
  addModelHint:
    'モデルを使うには、`ANTHROPIC_API_KEY` か `OPENAI_API_KEY` を設定するか、`--model claude-code`、`--model codex`、`--model local`（キー不要）のいずれかを指定してください。',

  reason: {
    'no-changes': '変更はありません。',
    'no-model': 'モデルはこの変更を読んでいません。',
    'all-left-out': '変更されたファイルに、モデルが読む対象のものはありません。',
    preview: 'プレビューではモデルを呼び出しません。',
    'unreadable-files': '変更されたソースファイルの一部を読めませんでした。',
    closed: 'プルリクエストはクローズされています。',
    'skip-requested': 'タイトルまたは説明に [skip ai] があります。',
    draft: 'ドラフトです。レビューするには、タイトルか説明に [force ai] を追加してください。',
    'target-branch': 'マージ先のブランチが skipTargetBranches に含まれています。',
    author: '作成者が skipAuthors に含まれています。',
    'skip-label': 'skipLabels に含まれるラベルが付いています。',
    'missing-label': 'onlyLabels に含まれるラベルが付いていません。',
    paused: 'レビューは一時停止中です。再開するには「/secondlook resume」とコメントしてください。',
    'nothing-new': '前回のレビュー以降、新しい変更はありません。',
    'never-reviewed': 'このプルリクエストのレビューは見つかりませんでした。',
    'head-not-reviewed': '最新のコミット全体を読んだレビューはまだありません。',
    'unreadable-markers': 'レビューのコメントが破損しているか、より新しいバージョンで書かれています。',
    'unconfirmed-reviewer':
      'このレビューは誰でも投稿できたものです。レビュー用のアカウントであれば、--bot-accounts で指定してください。',
    'only-suggestions': 'このプッシュはレビューの提案を適用しただけです。',
    'spend-ceiling':
      'このプルリクエストの予算 (maxPrCost, maxPrTokens) を使い切ったため、新しいコードは未レビューです。',
    'ledger-lost': '指摘を保存していたコメントが削除されました。次のレビューで改めて検出します。',
    'head-keeps-moving': 'レビュー中にコミットの追加が続きました。次回の実行でレビューします。',
    'lock-timeout': '待ち時間 (lockTimeout) を過ぎても、別の実行がこのプルリクエストをレビューしていました。',
    'lock-lost': 'プルリクエストのロックを維持できなかったため、何も投稿していません。',
    'lock-expired': '実行が終わる前に、プルリクエストのロックの期限が切れました。',
    'untrusted-starter': 'このジョブを開始したユーザーはメンバーではなく、trustedUsers にも含まれていません。',
    'no-pull-request': (event, isIssue) =>
      isIssue
        ? `${event} イベントの対象はイシューであり、プルリクエストではありません。`
        : `${event} イベントには、対象のプルリクエストがありません。`,
    'cannot-post': (missingToken) =>
      `フォークまたは外部のボットからのプルリクエストのジョブでは${missingToken ? ` ${missingToken} を使えない` : 'トークンにコメントの権限がない'}ため、何も投稿しません。`,
    'token-budget': (tokens) =>
      `予算 (${number(tokens)} トークン) では、これ以上モデルを呼び出せません。--token-budget を増やしてください。`,
    'cost-budget': (usd, isPriceAssumed) =>
      isPriceAssumed
        ? `想定価格で計算すると、予算 ($${usd}) ではこれ以上モデルを呼び出せません。--config のファイルの prices に実際の価格を設定するか、--max-cost を増やしてください。`
        : `予算 ($${usd}) では、これ以上モデルを呼び出せません。--max-cost を増やしてください。`,
    deadline: (seconds) => `制限時間 (${number(seconds)} 秒) を過ぎました。--timeout を延ばしてください。`,
    'budget-cut-off': (model, tokens) =>
      `予算の残りを使い切ったため、${model} の回答は ${number(tokens)} トークンで打ち切られました。--token-budget か --max-cost を増やしてください。`,
    'output-limit': (model, tokens) =>
      `${model} の回答は ${number(tokens)} トークンで打ち切られました。--max-output-tokens を増やすか、--reasoning-effort を下げてください。`,
    'spending-cap': (isDaily, until, heldBy) =>
      heldBy
        ? `${capName(heldBy.cap)} の残りが ${amount(heldBy.cap, heldBy.left)} で、足りませんでした。レビューは ${until} 00:00 (UTC) に自動で再開します。`
        : `このプロジェクトは${isDaily ? '1日' : '1か月'}あたりの支出の上限に達しました。レビューは ${until} 00:00 (UTC) に自動で再開します。`,
    'over-cap': (cap) =>
      `${capName(cap)} をすべて使ってもこのレビューには足りないため、自動では再開しません。上限を引き上げるか、変更を分割してください。`,
    'no-model-to-answer': '回答に使えるモデルがありません。',
    'model-unavailable': 'モデルから回答を得られませんでした。',
    'model-rejected': 'モデルへのリクエストが受け付けられませんでした。キー、モデル名、接続先を確認してください。',
    'model-failed': 'モデルの呼び出しに失敗しました。',
    'invalid-answer': 'モデルの回答を読み取れませんでした。',
    'context-too-long': 'プロンプトがモデルのコンテキストに収まりません。',
    'publish-failed': 'プルリクエストへの投稿中にエラーが発生しました。',
    'service-failed': 'git、ホスティングサービス、またはモデルの処理でエラーが発生しました。',
    'usage-error': '設定、権限、または変更の内容に問題があるため、続行できません。',
  },
  technicalDetail: '技術的な詳細',
  quote: (text) => `「${text}」`,

  checks: {
    encodingChanged: (from, to) => ({
      title: `文字コードが ${from} から ${to} に変わっています`,
      body: '元の文字コードを前提とするプログラムでは文字化けします。意図した変更でなければ、元の文字コードで保存し直してください。',
    }),
    legacyEncoding: 'UTF-8 以外',
    charactersLost: {
      title: '保存時に文字が失われています',
      body: '誤った文字コードで開かれたため、一部の文字が U+FFFD に置き換わっています。ファイルを元に戻し、正しい文字コードで編集し直してください。',
    },
    markAdded: {
      title: 'BOM が追加されています',
      body: 'シェルや多くのパーサーは BOM を 1 行目の一部として読み込みます。必要がなければ、BOM なしの UTF-8 で保存してください。',
    },
    markRemoved: {
      title: 'BOM が削除されています',
      body: 'BOM に依存するツールでは、ASCII 以外の文字が文字化けします。意図した変更でなければ、BOM 付きの UTF-8 で保存してください。',
    },
    endingsFlipped: (from, to) => ({
      title: `改行コードが ${from} から ${to} に変わっています`,
      body: `全行が差分になるため、実際の変更が埋もれ、コンフリクトの原因にもなります。意図した変更でなければ ${from} に戻してください。`,
    }),
    endingsMixed: {
      title: '改行コードが混在しています',
      body: 'LF と CRLF が混在しています。ファイル内の他の行と同じ改行コードに揃えてください。',
    },
    conflictMarkers: {
      title: 'コンフリクトマーカーが残っています',
      body: 'コンフリクトを解消し、マーカーを削除してください。',
    },
    token: (issuer) => ({ title: `機密情報がコミットされています: ${issuer} のトークン`, body: ROTATE_SECRET }),
    credential: (name) => ({ title: `機密情報がコミットされています: ${name} の認証情報`, body: ROTATE_SECRET }),
    privateKey: { title: '機密情報がコミットされています: 秘密鍵', body: ROTATE_SECRET },
    reordering: (character) => ({
      title: `制御文字 ${character} がこの行の表示順を変えています`,
      body: '見た目と実際の動作が異なるおそれがあります。削除するか、エスケープ表記にしてください。',
    }),
    invisible: (character) => ({
      title: `この行に不可視文字 ${character} が含まれています`,
      body: '見た目が同じ文字列と一致しなくなります。削除するか、エスケープ表記にしてください。',
    }),
    syntaxError: (line) => ({
      title: '新しい構文エラーがあります',
      body: `${line} 行目付近で構文解析に失敗します。括弧、引用符、キーワードの過不足を確認してください。`,
    }),
    brokenData: (format, line) => ({
      title: `${format} として正しくありません`,
      body: `${line} 行目で解析に失敗するため、このファイルを読み込むプログラムでエラーになります。`,
    }),
    largeBinary: (megabytes) => ({
      title: '大きなバイナリファイルが追加されています',
      body: `後で削除しても、${megabytes} MB がすべてのクローンに残ります。Git LFS やアーティファクトストアの利用を検討してください。`,
    }),
    ruleBroken: (id) => `この行はルール ${id} に該当します。`,
    reportedBy: (tool) => `${tool} による指摘です。`,
  },

  pullRequest: {
    started: (commit) => `**Secondlook:** ${commit} のレビューを開始しました。完了するとこのコメントは消えます。`,
    finished: '**Secondlook:** この実行は終了しました。',
    stopped: '**Secondlook:** 実行が途中で停止しました。このコメントは、次のサマリーが書かれるまでの記録です。',
    ledger: '**Secondlook** はこのコメントにレビューの記録を保存しています。削除しないでください。',
    banner: {
      fixed: '修正済み',
      'suggestion-applied': '修正済み (提案を適用)',
      outdated: 'この変更の対象外',
      withdrawn: '取り下げ',
      'wont-fix': '対応しない',
    },
    fixed: (commit) => `LGTM: ${commit} で修正を確認しました。`,
    suggestionApplied: (commit) => `LGTM: ${commit} で提案の適用を確認しました。`,
    fixNotFound: (commit) => `${commit} では修正を確認できないため、未解決のままにします。プッシュ後に再確認します。`,
    outdated: (commit) => `${commit} の時点で、このコードはこの変更に含まれていません。`,
    withdrawn: 'この指摘は取り下げます。',
    noLongerRequired:
      'この要件はこのプルリクエストの対象外になりました。対応するとの記載がないか、チケットをレビューで参照できません。',
    wontFix: '対応しない旨、承知しました。この点は再度指摘しません。',
    handedOver:
      '合意に至らなかったため、判断を人間のレビュアーに委ねます。これ以上の反論はしません。修正されるか、「対応しません」と返信されるか、スレッドが解決されるまで、未解決のまま残ります。',
    about: '対象',
    reviewed: (commit) => `${commit} をレビューし、サマリーを更新しました。`,
    reviewFellShort: 'レビューを完了できませんでした。理由はサマリーをご覧ください。',
    paused: '一時停止しました。再開するには `/secondlook resume` とコメントしてください。',
    resumed: '再開しました。',
    cannotAnswer: '利用できるモデルがないか、このプルリクエストの予算を使い切ったため、回答できません。',
    help: helpTable(
      '| コメント | 動作 |',
      [
        '新しい変更をレビューします (ドラフトや一時停止中でも実行)',
        'プルリクエスト全体を再レビューします',
        'レビューと返信を停止します',
        'レビューと返信を再開します',
        'この表を表示します',
        '変更についての質問に答えます',
      ],
      '質問',
      '反論や質問、「対応しません」は、各指摘への返信でお知らせください。作成者とプロジェクトのメンバーのみ有効です。CI では次回の実行時に反映されます。',
    ),
  },
};
