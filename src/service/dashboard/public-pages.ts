import type { Context } from 'hono';
import { html } from 'hono/html';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { type Html, renderPage } from '../../render/html.ts';
import { BRAND, href, ICON } from './page.ts';
import { DASHBOARD_CSS } from './stylesheet.ts';

// Pages that anyone may see, and that need no database.

/** The sign-in page. Its form posts to the page's own address, so that a link still leads there after signing in. */
export async function askForToken(
  context: Context,
  [status, problem]: readonly [ContentfulStatusCode, string | null],
): Promise<Response> {
  const form = html`<form method="post">
<label>Dashboard token<input type="password" name="token" autocomplete="current-password" required autofocus></label>
${problem && html`<p class="problem" role="alert">${problem}</p>`}
<button class="primary">Sign in</button>
</form>
<p class="note">It is the value of <code>SECONDLOOK_DASHBOARD_TOKEN</code> where the service runs.</p>`;
  return context.html(await publicPage('Sign in', form), status, { 'www-authenticate': 'Bearer realm="Secondlook"' });
}

export function refuseForgedForm(context: Context): Promise<Response> {
  const why = 'The form came from another site or an earlier session. Open the dashboard and try again there.';
  return problemPage(context, 403, 'Nothing was done', why);
}

export function refuseLargeForm(context: Context): Promise<Response> {
  const why = 'No form of the dashboard is this large. Webhooks go to /webhooks/<forge>.';
  return problemPage(context, 413, 'Nothing was done', why);
}

export async function problemPage(
  context: Context,
  status: ContentfulStatusCode,
  title: string,
  why: string,
): Promise<Response> {
  return context.html(await publicPage(title, html`<p>${why}</p><a href="${href({})}">Go to the overview</a>`), status);
}

function publicPage(title: string, content: Html): Promise<string> {
  const body = html`<section class="card public"><p class="brand">${BRAND}</p><h1>${title}</h1>${content}</section>`;
  return renderPage({ title: `${title} · Secondlook`, body, css: DASHBOARD_CSS, head: ICON });
}
