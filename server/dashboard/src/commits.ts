// Groups a trend, which has one point for each commit and variant, by commit.

import type { Run, Trend, TrendPoint } from "generated/messages";
import { stockVariant } from "generated/variants";
import type { Page } from "./page";
import { dateTime, shortCommit } from "./wording";

export interface Commit {
  id: string;
  subject: string;
  time: string;
  points: Map<string, TrendPoint>;
}

/** Returns the commits, oldest first. */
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

/** Lists the reasons why a commit's figures may not be comparable with the previous commit's. */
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
  return [title, dateTime(commit.time), caveats(commit).join(", ")].filter(Boolean);
}

/** Returns the run's own commit and the measured ones before it, newest first. */
export async function historyOf(page: Page, run: Run, limit: number): Promise<Commit[]> {
  const { project, series, branch, commit } = run;
  const request = {
    project,
    series,
    branch,
    commit,
    limit,
    variants: stockVariant,
    verdicts: "VERDICTS_NONE",
  };
  return commitsOf(await page.call("GetTrend", request)).reverse();
}
