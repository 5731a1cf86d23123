// Compares any two sides, each a series, a commit and a variant.

import type { Comparison, Int64, Run, Score, Totals } from "generated/messages";
import { stockVariant } from "generated/variants";
import {
  type ComparedRuns,
  compareRuns,
  functionChanges,
  pointsOf,
  scoreOf,
  unitOf,
  variableChanges,
} from "../changes";
import { histogram } from "../charts";
import { type Commit, historyOf } from "../commits";
import { type Child, h } from "../dom";
import { allMetrics, bytes, lines, misleading } from "../metrics";
import type { Page } from "../page";
import { seriesOf } from "../series";
import { table } from "../table";
import { codeGrowth, variantNames, variantOf } from "../variants";
import {
  change,
  choice,
  figure,
  figures,
  heading,
  kindBar,
  kindLegend,
  labelled,
  notice,
  partialNotice,
  section,
} from "../widgets";
import { count, percent, shortCommit } from "../wording";

interface Side {
  series: string;
  commit: string;
  variant: string;
}

function textField(
  label: string,
  value: string,
  enter: (value: string) => void,
  attributes: Record<string, string>,
): HTMLElement {
  const input = h("input", { ...attributes, value, spellcheck: "false", "data-focus": label });
  input.addEventListener("change", () => enter(input.value.trim()));
  return labelled(label, input);
}

function picker(
  title: string,
  side: Side,
  run: Run | undefined,
  allSeries: string[],
  pick: (side: Side) => void,
) {
  const variants = variantNames(run);
  return h(
    "section",
    { class: "controls", "aria-label": title },
    choice(`${title} series`, allSeries, side.series, (series) =>
      pick({ ...side, series, variant: stockVariant }),
    ),
    textField(
      `${title} commit or branch`,
      shortCommit(side.commit),
      (commit) => pick({ ...side, commit }),
      { list: "commits" },
    ),
    choice(`${title} variant`, variants, side.variant, (variant) => pick({ ...side, variant })),
  );
}

function summary(comparison: Comparison, growth: string): HTMLElement {
  const [before, after] = [scoreOf(comparison.base), scoreOf(comparison.head)];
  const why = comparison.same_code ? "the code is the same" : `the code differs${growth}`;
  const changed = (verb: string, variables: Int64, functions: Int64) =>
    figure(`Variables that ${verb}`, count(variables), `Functions: ${count(functions)}`);
  return figures(
    figure(
      "Change in matched variables",
      [change(pointsOf(comparison)), " points"],
      `${percent(before)} → ${percent(after)} of ${unitOf(comparison)}s; ${why}`,
    ),
    changed("lose", comparison.loss_count, comparison.function_loss_count),
    changed("gain", comparison.gain_count, comparison.function_gain_count),
    figure(
      "Matched",
      count(comparison.matched_variables),
      `${count(comparison.added_variables)} added, ${count(comparison.removed_variables)} removed`,
    ),
  );
}

/** Explains why the matched variables' coverage differs from that of all variables, if it does. */
function whyScoresDiffer(comparison: Comparison): Child {
  const metric = comparison.basis === "BASIS_LINES" ? lines : bytes;
  const same = (score?: Score, totals?: Totals) =>
    percent(scoreOf(score)) === percent(metric.of(totals));
  if (
    same(comparison.base, comparison.base_totals) &&
    same(comparison.head, comparison.head_totals)
  )
    return false;
  const cause = comparison.same_code
    ? "a variable that is lost, or whose scope shrank, keeps its scope from the base"
    : "a variable that is lost keeps its scope from the base, and deleted code is left out";
  return h(
    "p",
    { class: "hint" },
    `Why this differs from the totals below: ${cause}. New variables are not matched.`,
  );
}

function totalsTable(page: Page, { base_totals: base, head_totals: head }: Comparison): Child {
  return [
    table(page, {
      name: "totals",
      rows: allMetrics,
      searchable: false,
      columns: [
        { title: "Metric", cell: ({ title }) => title },
        { title: "Base", class: "number", cell: ({ of }) => percent(of(base)) },
        { title: "Head", class: "number", cell: ({ of }) => percent(of(head)) },
        {
          title: "Points",
          class: "number",
          cell: (row) => change(row.of(head) - row.of(base), 2, row === misleading),
        },
      ],
    }),
    h("div", { class: "pairs" }, "Base", kindBar(base), "Head", kindBar(head)),
    kindLegend(),
  ];
}

function results(page: Page, response: ComparedRuns): Child {
  const { comparison, base, head } = response;
  const sides = [
    { name: "base", colour: "--unchanged", totals: comparison.base_totals },
    { name: "head", colour: "--accent", totals: comparison.head_totals },
  ];
  const changes = (side: "losses" | "gains", verb: string) => [
    comparison[side].length > 0 &&
      section(`Variables that ${verb}`, "", variableChanges(page, response, side)),
    comparison[`function_${side}`].length > 0 &&
      section(`Functions that ${verb}`, "", functionChanges(page, response, side)),
  ];
  return [
    partialNotice(head),
    base.id !== head.id && partialNotice(base),
    response.notes.map((note) => notice(note)),
    summary(
      comparison,
      codeGrowth(variantOf(base, response.base_variant), variantOf(head, response.head_variant)),
    ),
    whyScoresDiffer(comparison),
    h(
      "div",
      { class: "beside even" },
      section("All variables", "Matched or not.", totalsTable(page, comparison)),
      section("Variables by byte coverage", "", histogram(page, sides)),
    ),
    changes("losses", "lose"),
    changes("gains", "gain"),
    comparison.losses.length + comparison.gains.length === 0 &&
      notice("No matched variable changed."),
  ];
}

/** The default base is the previous commit, or else this commit's first variant in the ladder. */
function baseOf(page: Page, head: Side, run: Run | undefined, history: Commit[]): Side {
  const [series, commit, variant] = [
    page.get("base_series"),
    page.get("base"),
    page.get("base_variant"),
  ];
  if (series || commit || variant)
    return {
      series: series || head.series,
      commit: commit || head.commit,
      variant: variant || head.variant,
    };
  if (history[1]) return { ...head, commit: history[1].id };
  return { ...head, variant: variantNames(run)[0] ?? stockVariant };
}

export async function compareView(page: Page): Promise<Child> {
  const project = page.get("project");
  // The pickers must show even when a side is wrong. The comparison then says why.
  const find = (side: Side) => page.call("GetReport", { project, ...side }).catch(() => undefined);
  const asked = { series: page.get("series"), commit: page.get("commit"), variant: page.variant };
  const [headRun, allSeries] = await Promise.all([find(asked), seriesOf(page)]);
  const head = {
    ...asked,
    series: headRun?.series ?? asked.series,
    commit: asked.commit || (headRun?.commit ?? ""),
  };
  const history = headRun ? await historyOf(page, headRun, 100) : [];
  const base = baseOf(page, head, headRun, history);
  const filter = { path: page.get("path"), function: page.get("function") };
  const comparing = compareRuns(page, {
    base: { project, ...base },
    head: { project, ...head },
    filter,
  });
  const shown = page.deferred(comparing.then((response) => results(page, response)));

  const sides = (from: Side, to: Side) => ({
    ...to,
    base_series: from.series,
    base: from.commit,
    base_variant: from.variant,
  });
  return [
    heading(
      "Compare",
      textField("Only files", filter.path, (path) => page.go({ path }), { placeholder: "src/*.c" }),
      textField("Only functions", filter.function, (pattern) => page.go({ function: pattern }), {
        placeholder: "inflate*",
      }),
      h(
        "a",
        { class: "button", href: page.with(sides(head, base)), "data-focus": "swap" },
        "Swap sides",
      ),
    ),
    h(
      "div",
      { class: "beside even" },
      picker("Base", base, await find(base), allSeries, (picked) => page.go(sides(picked, head))),
      picker("Head", head, headRun, allSeries, (picked) => page.go(sides(base, picked))),
    ),
    h(
      "datalist",
      { id: "commits" },
      history.map(({ id, subject }) => h("option", { value: id }, `${shortCommit(id)} ${subject}`)),
    ),
    shown,
  ];
}
