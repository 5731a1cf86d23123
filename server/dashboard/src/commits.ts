// A trend arrives as one point for each commit and variant; views want it by commit.

import type { Run, Trend, TrendPoint } from "./messages";
import type { Page } from "./page";
import { shortCommit, when } from "./wording";

export interface Commit {
  id: string;
  subject: string;
  time: string;
  points: Map<string, TrendPoint>;
}

/** Oldest first. */
export function commitsOf(trend: Trend): Commit[] {
  const commits = new Map<string, Commit>();
  for (const point of trend.points) {
    const { commit: id, subject, time } = point;
    const commit = commits.get(id) ?? { id, subject, time, points: new Map<string, TrendPoint>() };
    commits.set(id, commit);
    commit.points.set(point.variant, point);
  }
  return [...commits.values()];
}

/** Where a commit's figures may not be comparable with the one's before. */
export function caveats(commit: Commit): string[] {
  const all = [...commit.points.values()].flatMap((point) => [
    ...point.changes.map((what) => `new ${what}`),
    ...(point.partial ? ["partial"] : []),
    ...(point.fewer_units ? ["fewer units"] : []),
  ]);
  return [...new Set(all)];
}

export function describeCommit(commit: Commit | undefined): string[] {
  if (!commit) return [];
  const title = `${shortCommit(commit.id)} ${commit.subject.slice(0, 60)}`;
  return [title, when(commit.time), caveats(commit).join(", ")].filter(Boolean);
}

/** The run's own commit and the measured ones before it, newest first. */
export async function historyOf(page: Page, run: Run, limit: number): Promise<Commit[]> {
  const { project, series, branch, commit } = run;
  const request = { project, series, branch, commit, limit, variants: "stock" };
  return commitsOf(await page.call("GetTrend", request)).reverse();
}
