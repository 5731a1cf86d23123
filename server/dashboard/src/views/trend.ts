// Charts one series over its commits, with a line for each variant.

import { ignoreNotFound } from "../api";
import { commitChart } from "../charts";
import { percentColumn } from "../columns";
import { caveats, type Commit, commitsOf } from "../commits";
import { type Child, h } from "../dom";
import { allMetrics, type Metric, metricNamed } from "../metrics";
import { link, type Page } from "../page";
import { seriesChoice, seriesOf } from "../series";
import { table } from "../table";
import { inLadderOrder, variantColour } from "../variants";
import {
  anchor,
  choice,
  commitLink,
  controls,
  filterFields,
  heading,
  legend,
  metricChoice,
  muted,
  notice,
  partialNotice,
  pill,
  section,
  swatch,
  textField,
  variantChoice,
} from "../widgets";
import { counted, dateTime } from "../wording";
import { hasRegressed, regressions, verdictPill, verdictText } from "./regressions";

const valueAt = (commit: Commit, variant: string, metric: Metric) =>
  metric.of(commit.points.get(variant)?.totals);

/** Makes a legend in which a check box shows or hides each line. */
function variantLegend(page: Page, variants: string[], hidden: string[]): HTMLElement {
  const toggles = variants.map((name) => {
    const box = h("input", {
      type: "checkbox",
      checked: !hidden.includes(name),
      "data-focus": name,
    });
    box.addEventListener("change", () => {
      const others = hidden.filter((other) => other !== name);
      page.go({ hide: (box.checked ? others : [...others, name]).join(",") });
    });
    return h("label", {}, box, swatch(variantColour(name, variants), name));
  });
  const marks = muted(
    h("span", { class: "loss" }, "▼"),
    " regression  ┊ new compiler, plugin or flags  ○ partial run",
  );
  return legend(toggles, marks);
}

function commitTable(
  page: Page,
  commits: Commit[],
  variants: string[],
  judged: string,
  href: (commit: string) => string,
) {
  const metric = metricNamed(page.get("metric"), allMetrics);
  return table(page, {
    name: "commits",
    rows: [...commits].reverse(),
    shown: 15,
    columns: [
      {
        title: "Commit",
        value: ({ id }) => id,
        cell: ({ id }) => commitLink(href(id), id),
      },
      {
        title: "Subject",
        class: "name",
        value: ({ subject }) => subject,
        cell: (row) => [caveats(row).map((text) => [pill("partial", text), " "]), row.subject],
      },
      {
        title: "Gate",
        meaning: `What dwarfcov ci says of ${judged}`,
        value: ({ points }) => verdictText(points.get(judged)),
        cell: ({ points }) => verdictPill(points.get(judged)),
      },
      {
        title: "Date",
        class: "muted optional",
        value: ({ time }) => Number(time),
        cell: ({ time }) => dateTime(time),
      },
      ...variants.map((name) => percentColumn(name, (row: Commit) => valueAt(row, name, metric))),
    ],
  });
}

async function branchChoice(page: Page, series: string, chosen: string): Promise<Child> {
  const { branches } = await page.call("ListBranches", { project: page.get("project"), series });
  const options = branches.map((name): [string, string] => [name, name || "(none)"]);
  return choice("Branch", options, chosen, (branch) =>
    page.go({ series, branch, no_branch: branch ? "" : 1, from: "", to: "", commit: "", run: "" }),
  );
}

const maxCommits = 1000;

export async function trendView(page: Page): Promise<Child> {
  const project = page.get("project");
  const limit = Number(page.get("limit")) || 100;
  const asked = { project, series: page.get("series"), branch: page.get("branch") };
  const [latest, allSeries] = await Promise.all([
    page.call("GetReport", asked).catch(ignoreNotFound),
    seriesOf(page),
  ]);
  if (latest?.state === "STATE_FAILED" && latest.commit !== "worktree")
    return [heading("Trend", seriesChoice(page, allSeries, latest.series)), partialNotice(latest)];
  const filter = { path: page.get("path"), function: page.get("function") };
  const since = Date.parse(page.get("since")) / 1000;
  if (page.get("since") && Number.isNaN(since))
    throw new Error(`'${page.get("since")}' is no date such as 2024-05-17`);
  // One commit more than is shown is where the page of older commits ends.
  const trend = await page.call("GetTrend", {
    ...asked,
    without_branch: !!page.get("no_branch"),
    commit: page.get("to"),
    limit: Math.min(maxCommits, limit + 1),
    filter,
    since_time: since || undefined,
    verdicts: "VERDICTS_ONE_VARIANT",
    judged_variant: page.get("variant"),
  });
  const { series, branch } = trend;
  if (!page.hasLeft) page.updateUrl({ series, branch, no_branch: branch ? "" : 1 });
  const judged = page.get("variant") || trend.gate_variant;
  const loaded = commitsOf(trend);
  const start = Math.max(
    loaded.length - limit,
    0,
    loaded.findIndex(({ id }) => id === page.get("from")),
  );
  const commits = loaded.slice(start);
  const older = start > 0 || trend.truncated ? loaded[Math.max(0, start - 1)]?.id : undefined;
  const metric = metricNamed(page.get("metric"), allMetrics);
  const variants = inLadderOrder([...new Set(trend.points.map((point) => point.variant))]);
  const hidden = page.get("hide").split(",").filter(Boolean);
  const shown = variants.filter((name) => !hidden.includes(name));
  const href = (commit?: string) => link("commit", { project, series, commit });

  const chart = commitChart(page, {
    label: `${metric.title} by commit. Arrow keys move, and Enter opens a commit.`,
    commits,
    lines: shown.map((name) => ({
      name,
      colour: variantColour(name, variants),
      variant: name,
      value: (commit) => valueAt(commit, name, metric),
    })),
    format: (value) => `${Number(value.toFixed(2))}%`,
    open: (commit) => (location.hash = href(commit)),
    zoom: (from, to) => page.go({ series, from, to }),
  });
  commits.forEach((commit, index) => {
    if ([...commit.points.values()].some((point) => point.changes.length > 0))
      chart.mark({ index, kind: "change" });
    if (hasRegressed(commit.points.get(judged))) chart.mark({ index, kind: "regression" });
  });

  return [
    heading(
      "Trend",
      seriesChoice(page, allSeries, series),
      await branchChoice(page, series, trend.branch),
      metricChoice(page, allMetrics),
      choice("Commits", ["30", "100", "300", "1000"], String(limit), (chosen) =>
        page.go({ limit: chosen, from: "" }),
      ),
      filterFields(page),
      textField("Since", page.get("since"), (date) => page.go({ since: date }), {
        placeholder: "2024-05-17",
      }),
    ),
    latest?.branch === branch && partialNotice(latest),
    trend.expired_commits > 0 &&
      notice(`Left out, as their detail has expired: ${counted(trend.expired_commits, "commit")}.`),
    section(
      metric.title,
      [
        `${metric.meaning}. Click to open a commit, drag to zoom. `,
        older && [anchor(page.with({ from: "", to: older }), "Older commits"), " "],
        (page.get("from") || page.get("to")) &&
          anchor(page.with({ from: "", to: "" }), "Reset zoom"),
      ],
      chart.element,
      variantLegend(page, variants, hidden),
    ),
    section(
      "Regressions",
      "The commits that dwarfcov ci fails against their base, with the limits that it last ran with.",
      controls(variantChoice(page, variants, judged)),
      regressions(page, commits, judged, { project, series }),
    ),
    section("Commits", "", commitTable(page, commits, shown, judged, href)),
  ];
}
