// Charts one series over its commits, with a line for each variant.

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
  heading,
  legend,
  metricChoice,
  muted,
  pill,
  section,
  swatch,
  variantChoice,
} from "../widgets";
import { dateTime } from "../wording";
import { regressions } from "./regressions";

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
    page.go({ series, branch, from: "", to: "" }),
  );
}

export async function trendView(page: Page): Promise<Child> {
  const project = page.get("project");
  const limit = page.get("limit") || "100";
  const [trend, allSeries] = await Promise.all([
    page.call("GetTrend", {
      project,
      series: page.get("series"),
      branch: page.get("branch"),
      commit: page.get("to"),
      limit,
    }),
    seriesOf(page),
  ]);
  const { series } = trend;
  const loaded = commitsOf(trend);
  const start = Math.max(
    0,
    loaded.findIndex(({ id }) => id === page.get("from")),
  );
  const commits = loaded.slice(start);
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
  });

  return [
    heading(
      "Trend",
      seriesChoice(page, allSeries, series),
      await branchChoice(page, series, trend.branch),
      metricChoice(page, allMetrics),
      choice("Commits", ["30", "100", "300", "1000"], limit, (chosen) =>
        page.go({ limit: chosen, from: "" }),
      ),
    ),
    section(
      metric.title,
      [
        `${metric.meaning}. Click to open a commit, drag to zoom. `,
        trend.truncated && [
          anchor(page.with({ from: "", to: loaded[0]?.id }), "Older commits"),
          " ",
        ],
        (page.get("from") || page.get("to")) &&
          anchor(page.with({ from: "", to: "" }), "Reset zoom"),
      ],
      chart.element,
      variantLegend(page, variants, hidden),
    ),
    section(
      "Regressions",
      "Commits whose matched variables lost coverage, as the gate judges it.",
      controls(
        variantChoice(page, variants, page.variant),
        choice(
          "Allowed drop, in points",
          ["0", "0.01", "0.1", "0.5", "1"],
          page.get("drop") || "0",
          (drop) => page.go({ drop }),
        ),
      ),
      regressions(page, commits, page.variant, (index) =>
        chart.mark({ index, kind: "regression" }),
      ),
    ),
    section("Commits", "", commitTable(page, commits, shown, href)),
  ];
}
