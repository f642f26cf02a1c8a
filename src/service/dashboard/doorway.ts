import { html } from 'hono/html';
import { type Html, renderPage } from '../../render/html.ts';
import { href } from './address.ts';
import { BRAND, ICON } from './brand.ts';
import { DASHBOARD_CSS } from './stylesheet.ts';

// Pages that anyone may see, and that need no database.

/** The form posts to the page's own address, so that a link still leads where it should after signing in. */
export function signInPage(problem: string | null): Promise<string> {
  return doorway(
    'Sign in',
    html`<form method="post">
<label>Dashboard token<input type="password" name="token" autocomplete="current-password" required autofocus></label>
${problem && html`<p class="problem" role="alert">${problem}</p>`}
<button class="primary">Sign in</button>
</form>
<p class="note">It is the value of <code>SECONDLOOK_DASHBOARD_TOKEN</code> where the service runs.</p>`,
  );
}

export function problemPage(title: string, explanation: string): Promise<string> {
  return doorway(title, html`<p>${explanation}</p><a href="${href({})}">Go to the overview</a>`);
}

function doorway(title: string, content: Html): Promise<string> {
  const body = html`<section class="card doorway"><p class="brand">${BRAND}</p><h1>${title}</h1>${content}</section>`;
  return renderPage({ title: `${title} · Secondlook`, body, css: DASHBOARD_CSS, head: ICON });
}
