/** The dashboard's styles, on top of the stylesheet that the statistics use. */
export const DASHBOARD_CSS = `
main{padding-top:0}
:focus-visible{outline:2px solid var(--accent);outline-offset:2px}
.top{display:flex;flex-wrap:wrap;align-items:center;gap:0 28px;margin-bottom:8px;border-bottom:1px solid var(--rule)}
.top form{margin-left:auto}
.top button{border:0;background:none;padding:0;color:var(--soft);font-weight:400}
.brand{display:flex;align-items:center;gap:8px;color:var(--ink);font-size:17px;font-weight:700;letter-spacing:-.02em}
.brand svg{width:22px;height:22px}
a.brand:hover,nav a:hover,a.button:hover{text-decoration:none}
nav{display:flex;gap:22px}
nav a{display:flex;align-items:center;gap:6px;height:56px;margin-bottom:-1px;border-bottom:2px solid transparent;color:var(--soft);font-weight:600}
nav a:hover,.top button:hover{color:var(--ink)}
nav a[aria-current=page]{border-color:var(--accent);color:var(--ink)}
.heading{display:flex;flex-wrap:wrap;align-items:end;justify-content:space-between;gap:12px 24px}
.card>.heading{align-items:center}
bdi{overflow:clip}
h1,.subject,.finding,.prose,.reason,summary{overflow:clip}

label{display:grid;gap:3px;min-width:0;color:var(--soft);font-size:12px;font-weight:600}
input,select,button,.button{height:36px;min-width:0;padding:0 10px;border:1px solid var(--faint);border-radius:8px;background:var(--card);color:var(--ink);font:inherit;font-size:14px;font-weight:400}
button,.button{display:inline-flex;align-items:center;justify-content:center;padding:0 14px;font-weight:600;white-space:nowrap;cursor:pointer}
button:hover,.button:hover{border-color:var(--muted)}
button.primary{border-color:var(--accent);background:var(--accent);color:var(--card)}
.filters{display:flex;flex-wrap:wrap;align-items:end;gap:10px}
.filters select{max-width:240px}
.pager{display:flex;align-items:center;gap:8px}
.pager .note{margin-right:auto}

.badge{display:inline-block;padding:1px 9px;border-radius:99px;background:color-mix(in srgb,var(--tone) 18%,transparent);color:color-mix(in srgb,var(--tone) 55%,var(--ink));font-size:12px;font-weight:600;line-height:20px;white-space:nowrap}
.badge.faint{background:var(--rule);color:var(--soft)}
header .badge{margin-right:6px}
.card.empty{padding:48px 16px;gap:4px;text-align:center}
.public{width:min(100%,400px);margin:14vh auto 0;padding:28px;gap:16px}
.public h1{font-size:22px}
.public form{display:grid;gap:12px}
.problem{color:var(--bad);font-size:14px}

.subject a,a.subject{color:var(--ink);font-weight:600}
.subject .note a{color:var(--accent);font-weight:400}
th[aria-sort] a{color:var(--ink)}
th[aria-sort] a::after{content:" ↓";white-space:pre}
th[aria-sort=ascending] a::after{content:" ↑"}
.story{display:grid;gap:10px;font-size:14px}
.story>div{display:grid;grid-template-columns:130px minmax(0,1fr);gap:8px 16px;padding-top:10px;border-top:1px solid var(--rule)}
.story dt{color:var(--soft);font-weight:600}
.story dd{grid-column:2;overflow:clip}
.story .note{display:block}
.story .reason{white-space:pre-wrap}
.who{font-weight:600;color:var(--soft)}
.runs td{padding-block:9px}
.runs td.subject{width:55%}
.runs .when,.runs .minor{color:var(--soft)}
.jobs{padding:0;list-style:none}
.jobs li{display:flex;flex-wrap:wrap;align-items:start;gap:8px 24px;padding:12px 0;border-top:1px solid var(--rule)}
.jobs li:last-child{padding-bottom:0}
.jobs li>:first-child{flex:1 1 320px;min-width:0}
.actions{display:flex;gap:8px}
.actions:empty{display:none}
.reason{margin-top:6px;padding-left:10px;border-left:2px solid var(--tone);font-size:14px}
.meter+.note{margin-top:3px}

code,pre{font:.9em/1.6 ui-monospace,SFMono-Regular,Menlo,Consolas,"Liberation Mono",monospace}
.prose{max-width:90ch;white-space:pre-wrap}
.prose code,.reason code{padding:1px 5px;border-radius:5px;background:color-mix(in srgb,var(--rule) 60%,transparent)}
.prose code.block{display:block;margin:8px 0;padding:8px 12px}
.finding{display:grid;grid-template-columns:minmax(0,1fr);gap:8px}
.headline{display:flex;flex-wrap:wrap;align-items:baseline;gap:4px 10px}
.headline h3{font-size:16px}
.code{border:1px solid var(--rule);border-radius:8px;overflow:hidden}
.code figcaption{padding:4px 12px;border-bottom:1px solid var(--rule);color:var(--soft);font-size:12px;font-weight:600}
.code pre{display:grid;margin:0;overflow-x:auto;background:var(--page);font-size:13px;tab-size:4}
.code span{padding:2px 12px}
.removed{background:color-mix(in srgb,var(--bad) 14%,transparent)}
.added{background:color-mix(in srgb,var(--good) 16%,transparent)}
.card.folds{gap:0;padding-block:4px}
details+details{border-top:1px solid var(--rule)}
summary{position:relative;padding:10px 28px 10px 0;list-style:none;overflow-wrap:anywhere;cursor:pointer}
summary::-webkit-details-marker{display:none}
summary::after{content:"";position:absolute;top:18px;right:6px;width:8px;height:8px;border:solid var(--muted);border-width:0 2px 2px 0;rotate:45deg}
[open]>summary::after{top:22px;rotate:225deg}
summary .badge{margin-right:6px}
summary .note{display:block;margin-top:2px}
details .finding{padding-bottom:14px}
.long{max-height:420px;overflow-y:auto}

@media (max-width:720px){
.top .brand{height:52px}
nav{order:1;width:100%;flex-wrap:wrap;gap:0 16px}
.story>div{grid-template-columns:minmax(0,1fr)}
.story dd{grid-column:1}
nav a{height:44px}
input,select,button,.button{height:42px}
input,select{font-size:16px}
.filters{display:grid;width:100%;grid-template-columns:1fr 1fr}
.filters select{max-width:none}
.filters button,.filters label:has(input),.filters label:nth-of-type(3),.filters label:only-of-type{grid-column:1/-1}
.runs,.runs tbody{display:block}
.runs thead,.runs .minor{display:none}
.runs tr{display:flex;flex-wrap:wrap;align-items:center;gap:6px 8px;padding:12px 0;font-size:12px;border-top:1px solid var(--rule)}
.runs tr:first-child{padding-top:0;border:0}
.runs tr:last-child{padding-bottom:0}
table.runs td{min-width:0;padding:0;border:0}
.runs td.subject{width:100%;font-size:15px}
.runs [data-label]::before{content:attr(data-label) " ";color:var(--soft)}
.runs .when{margin-left:auto}
}
`;
