// Shows how much coverage each step of location tracking adds, where, and at what cost in size.

import type { Run, VariantResult } from "generated/messages";
import { ladder, summaries } from "generated/variants";
import { ignoreNotFound } from "../api";
import { compareRuns, functionChanges, variableChanges } from "../changes";
import { commitChart } from "../charts";
import { commitsOf } from "../commits";
import { type Child, h } from "../dom";
import { type Metric, metricNamed } from "../metrics";
import { link, type Page } from "../page";
import { runAndSeries, seriesChoice, variantSelector } from "../series";
import { table } from "../table";
import {
  gainOf,
  type GainPair,
  gainPairs,
  sortedVariants,
  variantColour,
  variantOf,
} from "../variants";
import {
  anchor,
  bar,
  change,
  code,
  failureMark,
  figure,
  figures,
  heading,
  legend,
  metricChoice,
  muted,
  notice,
  partialNotice,
  runLink,
  runParameters,
  section,
  swatch,
  tabs,
} from "../widgets";
import { count, counted, percent, share, signed } from "../wording";

const ladderOf = (run: Run) => sortedVariants(run).filter(({ name }) => ladder.includes(name));
const listBytes = (variant?: VariantResult) => Number(variant?.sizes?.location_list_bytes ?? NaN);

function growth(from: VariantResult | undefined, to: VariantResult | undefined): string {
  const added = share(listBytes(to) - listBytes(from), listBytes(from));
  return Number.isNaN(added) ? "–" : `${signed(added, 1)}%`;
}

function ladderTable(page: Page, run: Run, metric: Metric): HTMLElement {
  const rows = ladderOf(run);
  const previous = (row: VariantResult) => rows[rows.indexOf(row) - 1];
  const stepBar = (row: VariantResult) => {
    const value = metric.of(row.totals);
    const step = gainOf(metric, previous(row), row) || 0;
    return bar([
      { colour: "--unchanged", title: percent(value), percent: Math.min(value, value - step) },
      {
        colour: step > 0 ? "--gain" : "--loss",
        title: `${signed(step)} points`,
        percent: Math.abs(step),
      },
    ]);
  };
  return table(page, {
    name: `ladder of ${run.series}`,
    rows,
    searchable: false,
    columns: [
      { title: "Variant", cell: ({ name }) => code(name) },
      { title: "Tracking", class: "muted optional", cell: ({ name }) => summaries[name] },
      { title: metric.title, class: "bars widest", cell: stepBar },
      { title: "Total", class: "number", cell: ({ totals }) => percent(metric.of(totals)) },
      { title: "Step", class: "number", cell: (row) => change(gainOf(metric, previous(row), row)) },
      {
        title: "Location lists",
        class: "number",
        cell: (row) => (listBytes(row) >= 0 ? `${count(listBytes(row))} B` : "–"),
      },
      { title: "Cost of step", class: "number muted", cell: (row) => growth(previous(row), row) },
    ],
  });
}

function ladderSection(page: Page, run: Run, metric: Metric): HTMLElement {
  const hint = [`${run.series} at `, runLink(run)];
  return section(
    `Ladder on ${run.setup?.target || run.series}`,
    hint,
    ladderTable(page, run, metric),
  );
}

const hasLadder = (run: Run) => ladderOf(run).length > 1;

function gainsByTarget(page: Page, runs: Run[], metric: Metric): HTMLElement {
  const gainIn = (run: Run, { from, to }: GainPair) =>
    gainOf(metric, variantOf(run, from), variantOf(run, to));
  const largest = Math.max(
    ...runs.flatMap((run) => gainPairs.map((pair) => gainIn(run, pair) || 0)),
  );
  const gainColumn = (pair: GainPair) => ({
    title: pair.title,
    meaning: `${metric.title} of ${pair.to} less ${pair.from}, in points`,
    class: "bars wide",
    value: (run: Run) => gainIn(run, pair),
    cell: (run: Run) => {
      const gain = gainIn(run, pair);
      const length = bar([
        { colour: "--gain", title: `${signed(gain)} points`, percent: share(gain, largest) },
      ]);
      return h("span", { class: "labelled" }, length, change(gain));
    },
  });
  return section(
    "Gains by target",
    "A backup is a copy or spill that takes over when a variable's register is overwritten.",
    table(page, {
      name: "gains by target",
      rows: runs,
      searchable: false,
      columns: [
        {
          title: "Series",
          class: "series",
          value: (run) => run.series,
          cell: (run) => [
            anchor(
              link("gains", { ...runParameters(run), metric: page.get("metric") }),
              run.series,
            ),
            failureMark(run),
          ],
        },
        { title: "Commit", cell: runLink },
        ...gainPairs.map(gainColumn),
      ],
    }),
  );
}

/** Shows each other series at the same commit if that was measured, or else at its latest. */
async function allTargets(page: Page, run: Run, all: string[], metric: Metric): Promise<Child> {
  const find = (series: string, commit: string) =>
    page.call("GetReport", { project: run.project, series, commit }).catch(ignoreNotFound);
  const others = all.filter((series) => series !== run.series);
  const runs = await Promise.all(
    others.map(async (series) => (await find(series, run.commit)) ?? find(series, "")),
  );
  const shown = [run, ...runs].flatMap((each) =>
    each && (hasLadder(each) || each.state === "STATE_FAILED") ? [each] : [],
  );
  return [
    shown.length > 1 && gainsByTarget(page, shown, metric),
    shown.filter(hasLadder).map((each) => ladderSection(page, each, metric)),
  ];
}

function gainFigures(run: Run, measured: GainPair[], metric: Metric): HTMLElement {
  return figures(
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

async function overTime(
  page: Page,
  run: Run,
  measured: GainPair[],
  metric: Metric,
): Promise<Child> {
  const { project, series, branch } = run;
  const commits = commitsOf(
    await page.call("GetTrend", {
      project,
      series,
      branch,
      without_branch: !branch,
      verdicts: "VERDICTS_NONE",
    }),
  );
  const chart = commitChart(page, {
    label: "Gains by commit. Arrow keys move, and Enter shows a commit's gains.",
    commits,
    lines: measured.map(({ title, from, to }) => ({
      name: title,
      colour: variantColour(to, [to]),
      variant: to,
      value: ({ points }) => gainOf(metric, points.get(from), points.get(to)),
    })),
    format: signed,
    open: (commit) => page.go({ series, commit, run: "" }),
  });
  chart.element.classList.add("low");
  return [
    chart.element,
    legend(measured.map(({ title, to }) => swatch(variantColour(to, [to]), title))),
  ];
}

async function largestChanges(
  page: Page,
  run: Run,
  { from, to }: GainPair,
  { id }: Metric,
): Promise<Child> {
  const basis = {
    available: "BASIS_AVAILABLE_BYTES",
    backtrace: "BASIS_CALLS",
    lines: "BASIS_LINES",
  }[id];
  const response = await compareRuns(page, {
    base: variantSelector(run, from),
    head: variantSelector(run, to),
    basis,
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
  const [run, allSeries] = await runAndSeries(page);
  const metric = metricNamed(page.get("metric"));
  const measured = gainPairs.filter(({ from, to }) => variantOf(run, from) && variantOf(run, to));
  const chosen = measured.find(({ id }) => id === page.get("gain")) ?? measured[0];
  return [
    heading(
      ["Gains ", muted("at ", runLink(run))],
      seriesChoice(page, allSeries, run.series),
      metricChoice(page),
    ),
    partialNotice(run),
    run.state === "STATE_RUNNING" && notice("This run has not ended."),
    chosen
      ? gainFigures(run, measured, metric)
      : run.variants.length > 0 &&
        notice(
          "This run has no gain to show. That takes ",
          code("dwarfcov measure"),
          " with clang 21 or 22, and the variants propagate and backup, or best.",
        ),
    page.deferred(allTargets(page, run, allSeries, metric)),
    chosen && [
      section(
        "Gain over time",
        `In points of ${metric.title.toLowerCase()}.`,
        page.deferred(overTime(page, run, measured, metric)),
      ),
      tabs(
        "Gain",
        measured.map((pair) => ({
          title: pair.title,
          href: page.with({ gain: pair.id }),
          current: pair === chosen,
        })),
      ),
      page.deferred(largestChanges(page, run, chosen, metric)),
    ],
  ];
}
