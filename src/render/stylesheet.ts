/**
 * The colours, as classes that set `--tone`. `good`, `bad` and `warn` stay apart for people who confuse red and green.
 */
const TONES = ['accent', 'good', 'good-soft', 'bad', 'warn', 'violet', 'muted', 'faint'] as const;
export type Tone = (typeof TONES)[number];

const LIGHT = `color-scheme:light;--page:#f5f6f8;--card:#fff;--ink:#1b2130;--soft:#596275;--rule:#e2e5eb;
--accent:#2f5fd0;--good:#0d8577;--good-soft:#6cc5b8;--bad:#cf4526;--warn:#dfa126;--violet:#8862c9;--muted:#858ea1;--faint:#ccd1db`;
const DARK = `color-scheme:dark;--page:#0f1219;--card:#181c26;--ink:#e7eaf1;--soft:#a0a9bb;--rule:#2a303e;
--accent:#7ca2ff;--good:#2fbcaa;--good-soft:#9be0d6;--bad:#f4795b;--warn:#e9b74e;--violet:#ae8ff0;--muted:#7d879b;--faint:#434b5d`;

export const STYLESHEET = `
:root{${LIGHT}}
@media screen and (prefers-color-scheme:dark){:root{${DARK}}}
${TONES.map((tone) => `.${tone}{--tone:var(--${tone})}`).join('')}
*{box-sizing:border-box}
body{margin:0;background:var(--page);color:var(--ink);font:15px/1.5 -apple-system,BlinkMacSystemFont,"Segoe UI",Roboto,"Noto Sans",Arial,sans-serif}
main{max-width:1160px;margin:auto;padding:clamp(16px,4vw,40px);display:grid;grid-template-columns:minmax(0,1fr);gap:16px}
h1,h2,h3,p,figure,dl,dd,ul{margin:0}
h1{font-size:clamp(22px,4vw,30px);line-height:1.2;letter-spacing:-.02em}
h2{font-size:20px;letter-spacing:-.01em;margin-top:20px}
h3{font-size:15px}
h1,h2,h3,p,li,dd{overflow-wrap:anywhere}
header{display:grid;gap:6px}
.part{display:grid;grid-template-columns:minmax(0,1fr);gap:16px}
.part>header{gap:2px}
a{color:var(--accent);text-decoration:none}
a:hover{text-decoration:underline}
.note{color:var(--soft);font-size:13px}
.eyebrow{color:var(--accent);font-size:12px;font-weight:700;letter-spacing:.08em;text-transform:uppercase}
.card,.tile,.notice{background:var(--card);border:1px solid var(--rule);border-radius:10px;padding:16px;min-width:0;break-inside:avoid}
.card{display:flex;flex-direction:column;gap:12px}
.card>figure{margin-top:auto}
.notice{border-left:4px solid var(--tone)}
.notice ul{padding-left:20px}
.grid{display:grid;gap:16px;grid-template-columns:repeat(auto-fit,minmax(min(100%,420px),1fr))}
.tiles{display:grid;gap:12px;grid-template-columns:repeat(auto-fit,minmax(150px,1fr))}
.tile dt{color:var(--soft);font-size:13px;font-weight:600}
.tile .value{font-size:28px;font-weight:650;line-height:1.3;letter-spacing:-.02em;color:color-mix(in srgb,var(--tone,var(--ink)) 85%,var(--ink))}
.tile{display:grid;grid-row:span 3;grid-template-rows:subgrid;row-gap:0}
.tile .note{white-space:pre-line;font-size:12px}
.tag{display:inline-block;padding:0 7px;border:1px solid var(--warn);border-radius:99px;color:var(--soft);font-size:11px;font-weight:600;line-height:17px;letter-spacing:0;vertical-align:middle;white-space:nowrap}
.unknown{color:var(--soft);font-style:italic}
.range{color:var(--soft);font-size:12px}
b{font-weight:600}
.bound{color:var(--soft);font-size:12px;font-weight:500;letter-spacing:0}
.weak,.weak b{color:var(--soft);font-weight:400}
.tabs{display:grid;grid-template-columns:minmax(0,1fr);gap:10px}
.tabs>div{display:flex;flex-wrap:wrap;align-items:center;gap:4px 12px;font-size:14px}
.tabs label{cursor:pointer}
.tabs input{margin:0 6px 0 0;accent-color:var(--accent)}
.tabs>.card{display:none}
${[1, 2, 3].map((n) => `.tabs:has(label:nth-of-type(${n}) :checked)>.card:nth-of-type(${n})`).join()}{display:flex}
.scroll{overflow-x:auto}
table{width:100%;border-collapse:collapse;font-size:14px;font-variant-numeric:tabular-nums}
th,td{padding:7px 10px;text-align:left;border-top:1px solid var(--rule);font-weight:400}
th:first-child,td:first-child{padding-left:0}
th:last-child,td:last-child{padding-right:0}
thead th{border:0;color:var(--soft);font-size:12px;font-weight:600;vertical-align:bottom}
.number{text-align:right}
td.number{white-space:nowrap}
td:not(.number){min-width:7em;overflow-wrap:anywhere}
td.bar{width:28%;min-width:0}
td .note{display:block;font-size:12px;line-height:1.3}
.chart{padding:8px 6px 24px 48px}
.chart>svg{display:block;width:100%;height:180px}
svg{overflow:visible;print-color-adjust:exact}
svg text{fill:var(--soft);font-size:11px}
.rule{stroke:var(--rule)}
.track{fill:var(--rule)}
.fill{fill:var(--tone)}
.band{fill:var(--tone);opacity:.16}
.line{fill:none;stroke:var(--tone);stroke-width:2;stroke-linejoin:round;vector-effect:non-scaling-stroke}
.whisker{stroke:var(--tone);stroke-width:9;opacity:.22}
.blank{display:grid;flex:1;place-items:center;min-height:120px}
.meter{display:block;width:100%;min-width:64px;height:10px}
.legend{display:flex;flex-wrap:wrap;gap:2px 14px;padding:4px 0 0;list-style:none;font-size:13px;color:var(--soft)}
.legend li::before{content:"";display:inline-block;width:10px;height:10px;margin-right:6px;border-radius:3px;background:var(--tone);print-color-adjust:exact}
.terms{columns:2 340px;column-gap:32px;font-size:13px}
.terms div{break-inside:avoid;padding-bottom:10px}
.terms dt{font-weight:600}
.terms dd{color:var(--soft)}
.project>summary{padding:12px 16px;border:1px solid var(--rule);border-radius:10px;background:var(--card);font-weight:600;overflow-wrap:anywhere;cursor:pointer}
.project>.part{padding:16px 0 32px}
footer{padding-top:12px;border-top:1px solid var(--rule);overflow-wrap:anywhere}
@media screen and (max-width:560px){.wide{display:none}th,td{padding:7px 6px}table{font-size:13px}.tile{padding:12px}.tile:last-child:nth-child(odd){grid-column:1/-1}.card{padding:14px 12px}.range{display:block}.tile .value{font-size:24px}
.tabs>div>.note{width:100%}
.stacked,.stacked tbody{display:block}
.stacked thead tr{display:flex;gap:12px}
.stacked th:not(:has(a)){display:none}
.stacked th{padding:0 0 8px}
.stacked tbody tr{display:grid;grid-template-columns:repeat(3,minmax(0,1fr));gap:6px 10px;padding:10px 0;border-top:1px solid var(--rule)}
table.stacked td{min-width:0;padding:0;border:0;text-align:left;white-space:normal}
.stacked:not(:has(th a)) tr:first-child{padding-top:0;border:0}
.stacked td:first-child{grid-column:1/-1}
.stacked td.bar{display:none}
.stacked [data-label]::before{content:attr(data-label);display:block;color:var(--soft);font-size:11px;font-weight:600}}
@page{margin:12mm}
@media print{body{background:none;font-size:12px}main{padding:0;display:block}main>*{margin-bottom:12px}
.part>header{break-after:avoid;break-inside:avoid}.project:not([open]),.tabs>div{display:none}.project{break-before:page}
table{font-size:11px}th,td{padding:4px 6px}.scroll{overflow:visible}
.grid{grid-template-columns:1fr 1fr}.tiles{grid-template-columns:repeat(4,1fr)}.tiles:has(:nth-child(6).tile){grid-template-columns:repeat(3,1fr)}
.note,.legend,.terms{font-size:11px}td .note,.range{font-size:10px}.terms{columns:2;break-inside:avoid}
.part{display:block}.part>*{margin-bottom:12px}.grid{gap:12px}.card,.tile{padding:12px}.chart>svg{height:130px}}
`;
