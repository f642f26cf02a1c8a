import { html } from 'hono/html';
import { grid, type Html } from '../../../render/html.ts';
import type { Figures } from '../../figures.ts';
import { paceSection } from './comparison.ts';
import { costSection } from './cost.ts';
import { findingsSection } from './findings.ts';
import { headline } from './headline.ts';
import { ratesTrend, volumeTrend } from './trends.ts';

// What the report and the dashboard both show.

export function atAGlance(figures: Figures): Html {
  return html`${headline(figures)}${grid([ratesTrend(figures.trend), volumeTrend(figures.trend)])}`;
}

export function inDetail(figures: Figures): Html {
  return html`${findingsSection(figures)}${costSection(figures)}${paceSection(figures)}`;
}
