// Lists the commits that the gate fails. The server gives each verdict, and this only adds what
// the commit lost.

import type { TrendPoint } from "generated/messages";
import { ignoreNotFound } from "../api";
import { compareRuns, pointsOf, variableLink } from "../changes";
import type { Commit } from "../commits";
import { type Child, h } from "../dom";
import { link, type Page } from "../page";
import { table } from "../table";
import { change, commitLink, muted, pill } from "../widgets";
import { count, counted, enumName, shortCommit, shortName } from "../wording";

export const hasRegressed = (point?: TrendPoint) => point?.verdict === "VERDICT_REGRESSED";
const wasCompared = (point?: TrendPoint) => Number(point?.base_run_id) > 0;

export const verdictText = (point?: TrendPoint) =>
  point && wasCompared(point) ? enumName(point.verdict) : "not compared";

export function verdictPill(point?: TrendPoint): HTMLElement {
  const text = verdictText(point);
  const element = pill({ passed: "complete", regressed: "failed" }[text] ?? text, text);
  const base =
    point && wasCompared(point) ? [`The base is ${shortCommit(point.base_commit)}.`] : [];
  element.title = [...base, ...(point?.reasons ?? ["This variant was not measured here."])].join(
    " ",
  );
  return element;
}

function regressionTable(
  page: Page,
  points: TrendPoint[],
  place: { project: string; series: string },
): HTMLElement {
  // Only the rows in sight are compared, and each once.
  const comparisons = new Map<TrendPoint, ReturnType<typeof compareRuns>>();
  const comparisonOf = (point: TrendPoint) => {
    const head = { run_id: point.run_id, variant: point.compared_variant };
    const found =
      comparisons.get(point) ??
      compareRuns(page, {
        base: { run_id: point.base_run_id },
        head,
        max_changes: 3,
        without_system_headers: true,
      });
    comparisons.set(point, found);
    return found;
  };
  const lost = async (point: TrendPoint): Promise<Child> => {
    const response = await comparisonOf(point);
    const { losses, loss_count } = response.comparison;
    const more = Number(loss_count) - losses.length;
    return [
      losses.map((loss, index) => [
        index > 0 && ", ",
        variableLink(response, loss),
        muted(` in ${shortName(loss.variable?.function ?? "")}`),
      ]),
      more > 0 && muted(` and ${count(more)} more`),
    ];
  };
  // The verdict outlasts the detail that it came from.
  const unlessExpired = (content: Promise<Child>) => page.deferred(content.catch(ignoreNotFound));
  const comparisonLink = ({
    commit,
    run_id,
    base_commit,
    base_run_id,
    compared_variant,
  }: TrendPoint) =>
    commitLink(
      link("compare", {
        ...place,
        commit,
        run: run_id,
        base: base_commit,
        base_run: base_run_id,
        variant: compared_variant,
      }),
      commit,
    );
  return table(page, {
    name: "regressions",
    rows: points,
    searchable: false,
    shown: 8,
    columns: [
      { title: "Commit", cell: comparisonLink },
      { title: "Subject", class: "name optional", cell: ({ subject }) => subject },
      { title: "Why", class: "prose", cell: ({ reasons }) => shortName(reasons[0] ?? "") },
      {
        title: "Points",
        class: "number optional",
        cell: (point) =>
          unlessExpired(comparisonOf(point).then(({ comparison }) => change(pointsOf(comparison)))),
      },
      { title: "Lost most", class: "prose", cell: (point) => unlessExpired(lost(point)) },
    ],
  });
}

export function regressions(
  page: Page,
  commits: Commit[],
  variant: string,
  place: { project: string; series: string },
): Child {
  const points = commits.map((commit) => commit.points.get(variant));
  const failed = points.flatMap((point) => (point && hasRegressed(point) ? [point] : [])).reverse();
  const having = (text: string) => points.filter((point) => verdictText(point) === text).length;
  return [
    failed.length > 0 && regressionTable(page, failed, place),
    h(
      "div",
      { class: "table-footer", role: "status" },
      failed.length === 0 &&
        having("passed") > 0 &&
        `No regression in ${counted(having("passed"), "commit")}. `,
      ["partial", "not compared"].map(
        (text) => having(text) > 0 && `${counted(having(text), "commit")} ${text}. `,
      ),
    ),
  ];
}
