import { appendFile, mkdtemp, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Finding } from '../core/finding.ts';
import type { Environment } from '../core/run-scope.ts';
import { terminalSafe } from '../report/terminal-text.ts';
import type { JobPage } from './job.ts';

/** GitHub drops a longer summary whole; its limit is 1 MiB, and one UTF-16 unit takes up to three bytes. */
const MAX_SUMMARY_LENGTH = 340_000;

// Findings are warnings whatever their severity: an error annotation would look like a failed check.

export function actionsPage(env: Environment): JobPage {
  const data = (text: string): string => terminalSafe(text).replace(/[%\n]/g, encodeURIComponent);
  const property = (text: string): string => data(text).replace(/[:,]/g, encodeURIComponent);
  return {
    annotate(finding): string {
      // Annotations know only the new side, so one on a removed line is about the file.
      const lines = finding.side === 'new' ? `,line=${finding.startLine},endLine=${finding.endLine}` : '';
      return `::warning file=${property(finding.path)}${lines},title=${property(heading(finding))}::${data(finding.body)}`;
    },
    warn: (text) => `::warning title=Secondlook::${data(text)}`,
    async addSummary(markdown): Promise<null> {
      if (env.GITHUB_STEP_SUMMARY) await appendFile(env.GITHUB_STEP_SUMMARY, markdown.slice(0, MAX_SUMMARY_LENGTH));
      return null;
    },
  };
}

export function azurePage(env: Environment): JobPage {
  const data = (text: string): string => terminalSafe(text).replaceAll('%', '%AZP25').replaceAll('\n', '%0A');
  const property = (text: string): string => data(text).replace(/[;\]]/g, encodeURIComponent);
  return {
    annotate(finding): string {
      const line = finding.side === 'new' ? `linenumber=${finding.startLine};` : '';
      const text = data(`${heading(finding)}\n${finding.body}`);
      return `##vso[task.logissue type=warning;sourcepath=${property(finding.path)};${line}]${text}`;
    },
    warn: (text) => `##vso[task.logissue type=warning;]${data(`Secondlook: ${text}`)}`,
    async addSummary(markdown): Promise<string> {
      // The agent reads the file after the line is printed, and empties its folder when the job ends.
      const path = join(await mkdtemp(join(env.AGENT_TEMPDIRECTORY || tmpdir(), 'secondlook-')), 'Secondlook.md');
      await writeFile(path, markdown);
      return `##vso[task.uploadsummary]${data(path)}`;
    },
  };
}

function heading({ severity, title }: Finding): string {
  return `${title} (${severity})`;
}
