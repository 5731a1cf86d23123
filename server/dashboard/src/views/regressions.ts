// Finds the commits that the gate would fail.
//
// Totals move whenever code comes or goes, so a dip in the chart proves nothing. Each commit is
// compared with the one before by matched variables instead, the likeliest first.

import type { TrendPoint } from "generated/messages";
import { type ComparedRuns, compareRuns, pointsOf, variableLink } from "../changes";
import { changeColumn } from "../columns";
import type { Commit } from "../commits";
import { button, type Child, fill, h } from "../dom";
import { lines } from "../metrics";
import { link, type Page } from "../page";
import { table } from "../table";
import { commitLink, muted } from "../widgets";
import { count, counted, shortCommit } from "../wording";

interface Step {
  index: number;
  base: TrendPoint;
  head: TrendPoint;
}

interface Regression extends Step {
  response: ComparedRuns;
}

/** How many comparisons to ask of the server before the user asks for more. */
const batchSize = 100;

/** A run's results never change, so zooming reuses the comparisons. */
const cachedComparisons = new Map<string, ComparedRuns>();

function candidateSteps(commits: Commit[], variant: string): Step[] {
  const steps: Step[] = [];
  let base: TrendPoint | undefined;
  commits.forEach((commit, index) => {
    const head = commit.points.get(variant);
    if (base && head && JSON.stringify(base.totals) !== JSON.stringify(head.totals))
      steps.push({ index, base, head });
    base = head ?? base;
  });
  const rise = ({ base, head }: Step) => lines.of(head.totals) - lines.of(base.totals) || 0;
  return steps.sort((a, b) => rise(a) - rise(b));
}

async function compare(page: Page, { base, head }: Step): Promise<ComparedRuns> {
  const request = {
    base: { run_id: base.run_id },
    head: { run_id: head.run_id, variant: head.variant },
    max_changes: 3,
    max_drop: page.get("drop") || "0",
  };
  const key = JSON.stringify(request);
  const response = cachedComparisons.get(key) ?? (await compareRuns(page, request));
  cachedComparisons.set(key, response);
  return response;
}

function regressionTable(page: Page, found: Regression[]): HTMLElement {
  const comparisonLink = ({ base, head, response }: Regression) => {
    const { project, series } = response.head;
    const sides = { commit: head.commit, base: base.commit, variant: head.variant };
    return commitLink(link("compare", { project, series, ...sides }), head.commit);
  };
  const lost = ({ response }: Regression): Child => {
    const { losses, loss_count } = response.comparison;
    const more = Number(loss_count) - losses.length;
    return [
      losses.map((loss, index) => [
        index > 0 && ", ",
        variableLink(response, loss),
        muted(` in ${loss.variable?.function ?? ""}`),
      ]),
      more > 0 && muted(` and ${count(more)} more`),
    ];
  };
  return table(page, {
    name: "regressions",
    rows: [...found].sort((a, b) => b.index - a.index),
    searchable: false,
    shown: 8,
    columns: [
      { title: "Commit", cell: comparisonLink },
      { title: "Subject", class: "name", cell: ({ head }) => head.subject },
      changeColumn("Points", ({ response }: Regression) => pointsOf(response.comparison)),
      { title: "Lost most", class: "prose", cell: lost },
    ],
  });
}

/** The table grows as the comparisons arrive, and `mark` is called for each regression. */
export function regressions(
  page: Page,
  commits: Commit[],
  variant: string,
  mark: (index: number) => void,
): Child {
  const waiting = candidateSteps(commits, variant);
  const found: Regression[] = [];
  const problems: string[] = [];
  const list = h("div");
  const status = h("div", { class: "table-footer", role: "status" });

  const check = async () => {
    for (const step of waiting.splice(0, batchSize)) {
      fill(status, h("span", { class: "loading" }, `Comparing ${shortCommit(step.head.commit)}…`));
      try {
        const response = await compare(page, step);
        if (response.verdict !== "VERDICT_REGRESSED") continue;
        found.push({ ...step, response });
        mark(step.index);
        fill(list, regressionTable(page, found));
      } catch (error) {
        if (page.hasLeft) return;
        problems.push((error as Error).message);
      }
    }
    const whole = waiting.length === 0 && problems.length === 0;
    fill(
      status,
      whole && found.length === 0 && `No regression in ${counted(commits.length, "commit")}.`,
      problems.length > 0 &&
        h(
          "span",
          { class: "loss" },
          `${counted(problems.length, "commit")} could not be compared: ${problems[0] ?? ""}`,
        ),
      waiting.length > 0 && [
        `${counted(waiting.length, "commit")} not compared yet.`,
        button("Go on", () => void check()),
      ],
    );
  };
  void check();
  return [list, status];
}
