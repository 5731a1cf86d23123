// What each step of location tracking is worth, where, and at what cost.

import { unlessMissing } from "../api";
import { functionChanges, maxChanges, variableChanges } from "../changes";
import { commitChart } from "../charts";
import { commitsOf, describeCommit } from "../commits";
import { type Child, h } from "../dom";
import type { Run, Totals, VariantResult } from "../messages";
import { inLadderOrder, ladder, type Metric, metricNamed } from "../metrics";
import type { Page } from "../page";
import { seriesChoice, seriesOf } from "../series";
import { table } from "../table";
import {
  bar,
  change,
  code,
  figure,
  heading,
  metricChoice,
  muted,
  notice,
  partialNotice,
  runLink,
  section,
  swatch,
  tabs,
} from "../widgets";
import { count, counted, percent, share, shortCommit, signed } from "../wording";

const meanings: Record<string, string> = {
  off: "No tracking",
  propagate: "Carries locations across blocks",
  copies: "Follows copies and spills",
  "backup-local": "Keeps backups within a block",
  backup: "Keeps backups across blocks",
  stock: "The compiler as shipped",
  best: "All that can be proved",
};

const pairs = [
  { id: "backup", title: "Backup gain", from: "propagate", to: "backup" },
  { id: "best", title: "Best over stock", from: "stock", to: "best" },
];
type Pair = (typeof pairs)[number];

const variantOf = (run: Run, name: string) => run.variants.find((variant) => variant.name === name);
const listBytes = (variant?: VariantResult) => Number(variant?.sizes?.location_list_bytes ?? NaN);

function gainOf(metric: Metric, from?: { totals: Totals }, to?: { totals: Totals }): number {
  return from && to ? metric.of(to.totals) - metric.of(from.totals) : NaN;
}

function growth(from: VariantResult | undefined, to: VariantResult | undefined): string {
  const added = share(listBytes(to) - listBytes(from), listBytes(from));
  return Number.isNaN(added) ? "–" : `${signed(added, 1)}%`;
}

function ladderTable(page: Page, run: Run, metric: Metric): HTMLElement {
  const rungs = inLadderOrder(
    run.variants.filter(({ name }) => ladder.includes(name)),
    ({ name }) => name,
  );
  const below = (rung: VariantResult) => rungs[rungs.indexOf(rung) - 1];
  const stepBar = (rung: VariantResult) => {
    const value = metric.of(rung.totals);
    const step = gainOf(metric, below(rung), rung) || 0;
    return bar([
      { colour: "--kept", title: percent(value), percent: Math.min(value, value - step) },
      {
        colour: step > 0 ? "--gain" : "--loss",
        title: `${signed(step)} points`,
        percent: Math.abs(step),
      },
    ]);
  };
  return table(page, {
    name: `ladder of ${run.series}`,
    rows: rungs,
    searchable: false,
    columns: [
      { title: "Variant", cell: ({ name }) => code(name) },
      { title: "Tracking", class: "muted optional", cell: ({ name }) => meanings[name] },
      { title: metric.title, class: "bars widest", cell: stepBar },
      { title: "Total", class: "number", cell: ({ totals }) => percent(metric.of(totals)) },
      { title: "Step", class: "number", cell: (rung) => change(gainOf(metric, below(rung), rung)) },
      {
        title: "Location lists",
        class: "number",
        cell: (rung) => (listBytes(rung) >= 0 ? `${count(listBytes(rung))} B` : "–"),
      },
      { title: "Cost of step", class: "number muted", cell: (rung) => growth(below(rung), rung) },
    ],
  });
}

function ladderSection(page: Page, run: Run, metric: Metric): HTMLElement {
  const hint = [`${run.series} at `, runLink(run)];
  return section(
    `Ladder on ${run.setup?.target || run.series}`,
    hint,
    partialNotice(run),
    ladderTable(page, run, metric),
  );
}

const hasLadder = (run: Run) => run.variants.filter(({ name }) => ladder.includes(name)).length > 1;

/** At the same commit where it was measured, and otherwise at the latest. */
async function otherLadders(page: Page, run: Run, all: string[], metric: Metric): Promise<Child> {
  const find = (series: string, commit: string) =>
    page.call("GetReport", { project: run.project, series, commit }).catch(unlessMissing);
  const others = all.filter((series) => series !== run.series);
  const runs = await Promise.all(
    others.map(async (series) => (await find(series, run.commit)) ?? find(series, "")),
  );
  return runs.map((other) => other && hasLadder(other) && ladderSection(page, other, metric));
}

function figures(run: Run, measured: Pair[], metric: Metric): HTMLElement {
  return h(
    "div",
    { class: "figures" },
    measured.map(({ title, from, to }) => {
      const [before, after] = [variantOf(run, from), variantOf(run, to)];
      const added = signed(listBytes(after) - listBytes(before), 0);
      return [
        figure(title, [change(gainOf(metric, before, after)), " points"], `${to} less ${from}`),
        figure("Its cost in location lists", growth(before, after), `${added} bytes`),
      ];
    }),
  );
}

async function overTime(page: Page, run: Run, measured: Pair[], metric: Metric): Promise<Child> {
  const { project, series, branch } = run;
  const commits = commitsOf(await page.call("GetTrend", { project, series, branch }));
  const chart = commitChart(page, {
    label: "Gains by commit. Arrow keys move, and Enter shows a commit's gains.",
    commits: commits.map(({ id }) => shortCommit(id)),
    lines: measured.map(({ title, from, to }) => ({
      name: title,
      colour: `--${to}`,
      values: commits.map(({ points }) => gainOf(metric, points.get(from), points.get(to))),
      partial: commits.map(({ points }) => points.get(to)?.partial ?? false),
    })),
    format: (value) => signed(value),
    describe: (index) => describeCommit(commits[index]),
    open: (index) => page.go({ series, commit: commits[index]?.id, run: "" }),
  });
  chart.element.classList.add("low");
  return [
    chart.element,
    h(
      "p",
      { class: "legend" },
      measured.map(({ title, to }) => swatch(`--${to}`, title)),
    ),
  ];
}

async function whereItGains(page: Page, run: Run, { from, to }: Pair): Promise<Child> {
  const response = await page.call("Compare", {
    base: { run_id: run.id, variant: from },
    head: { run_id: run.id, variant: to },
    max_changes: maxChanges,
  });
  const { gain_count, loss_count } = response.comparison;
  return [
    section(
      "Functions that gain most",
      `From ${from} to ${to}. Open one to see it line by line.`,
      functionChanges(page, response, "gains"),
    ),
    section(
      "Variables that gain most",
      counted(gain_count, "variable"),
      variableChanges(page, response, "gains"),
    ),
    Number(loss_count) > 0 &&
      section(
        "Variables that lose",
        counted(loss_count, "variable"),
        variableChanges(page, response, "losses"),
      ),
  ];
}

export async function gainsView(page: Page): Promise<Child> {
  const [run, allSeries] = await Promise.all([
    page.call("GetReport", { ...page.selector, variant: "backup" }),
    seriesOf(page),
  ]);
  const metric = metricNamed(page.get("metric"));
  const measured = pairs.filter(({ from, to }) => variantOf(run, from) && variantOf(run, to));
  const chosen = measured.find(({ id }) => id === page.get("gain")) ?? measured[0];
  return [
    heading(
      ["Gains ", muted("at ", runLink(run))],
      seriesChoice(page, allSeries, run.series),
      metricChoice(page),
    ),
    chosen
      ? figures(run, measured, metric)
      : notice(
          "This run has no gain to show. That takes ",
          code("dwarfcov measure"),
          " with clang 22, and the variants propagate and backup, or best.",
        ),
    hasLadder(run) && ladderSection(page, run, metric),
    page.later(otherLadders(page, run, allSeries, metric)),
    chosen && [
      section(
        "Gain over time",
        `In points of ${metric.title.toLowerCase()}.`,
        page.later(overTime(page, run, measured, metric)),
      ),
      tabs(
        "Gain",
        measured.map((pair) => ({
          title: pair.title,
          href: page.with({ gain: pair.id }),
          current: pair === chosen,
        })),
      ),
      page.later(whereItGains(page, run, chosen)),
    ],
  ];
}
