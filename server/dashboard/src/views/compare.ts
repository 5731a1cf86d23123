// Compares any two sides, each a series, a commit and a variant.

import type { Comparison, Int64, Run } from "generated/messages";
import { stockVariant } from "generated/variants";
import { ignoreNotFound } from "../api";
import {
  type ComparedRuns,
  compareRuns,
  functionChanges,
  pointsOf,
  scoresOf,
  unitOf,
  variableChanges,
} from "../changes";
import { histogram } from "../charts";
import { type Commit, historyOf } from "../commits";
import { type Child, h } from "../dom";
import { allMetrics } from "../metrics";
import type { Page } from "../page";
import { seriesOf } from "../series";
import { table } from "../table";
import { codeGrowth, shippedVariant, variantNames, variantOf } from "../variants";
import {
  change,
  choice,
  figure,
  figures,
  filterFields,
  heading,
  kindBar,
  kindLegend,
  notice,
  partialNotice,
  section,
  textField,
} from "../widgets";
import { count, counted, percent, shortCommit, signed } from "../wording";

interface Side {
  series: string;
  commit: string;
  variant: string;
  run_id: string;
}

/** Each side's parameters in the URL. */
const names = {
  Base: { series: "base_series", commit: "base", variant: "base_variant", run_id: "base_run" },
  Head: { series: "series", commit: "commit", variant: "variant", run_id: "run" },
};
type Title = keyof typeof names;
const fields = ["series", "commit", "variant", "run_id"] as const;

function sideIn(page: Page, title: Title): Side {
  const { series, commit, variant, run_id } = names[title];
  return {
    series: page.get(series),
    commit: page.get(commit),
    variant: page.get(variant),
    run_id: page.get(run_id),
  };
}

const parametersOf = (title: Title, side: Partial<Side>) =>
  Object.fromEntries(
    fields.filter((field) => field in side).map((field) => [names[title][field], side[field]]),
  );

function picker(page: Page, title: Title, side: Side, run: Run | undefined, allSeries: string[]) {
  const pick = (changes: Partial<Side>) => page.go(parametersOf(title, changes));
  return h(
    "section",
    { class: "controls", "aria-label": title },
    choice(`${title} series`, allSeries, side.series, (series) =>
      pick({ series, variant: stockVariant, run_id: "" }),
    ),
    textField(
      `${title} commit or branch`,
      shortCommit(side.commit),
      (commit) => pick({ commit, run_id: "" }),
      { list: "commits" },
    ),
    choice(`${title} variant`, variantNames(run), side.variant, (variant) => pick({ variant })),
  );
}

function summary(comparison: Comparison, growth: string): HTMLElement {
  const [before, after] = scoresOf(comparison);
  const why = comparison.same_code ? "the code is the same" : `the code differs${growth}`;
  const changed = (verb: string, variables: Int64, functions: Int64) =>
    figure(`Variables that ${verb}`, count(variables), `Functions: ${count(functions)}`);
  return figures(
    figure(
      "Change in matched variables",
      [change(pointsOf(comparison)), " points"],
      `${percent(before)} → ${percent(after)} of the ${counted(comparison.shift?.total ?? 0, unitOf(comparison))} that both sides have; ${why}`,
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

function whatIsCompared({ same_code }: Comparison): Child {
  const rule = same_code
    ? "A variable that is lost, or whose scope shrank, keeps its scope from the base."
    : "A variable that is lost keeps its scope from the base, and code that was added or deleted is left out.";
  return h("p", { class: "hint" }, `Matched variables are those of both sides. ${rule}`);
}

function totalsTable(page: Page, { base_totals: base, head_totals: head }: Comparison): Child {
  return [
    table(page, {
      name: "totals",
      rows: allMetrics,
      searchable: false,
      columns: [
        { title: "Metric", cell: ({ title, meaning }) => h("span", { title: meaning }, title) },
        { title: "Base", class: "number", cell: ({ of }) => percent(of(base)) },
        { title: "Head", class: "number", cell: ({ of }) => percent(of(head)) },
        {
          title: "Points",
          class: "number muted",
          cell: ({ of }) => signed(of(head) - of(base)),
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
    response.notes.map((note) => notice(note)),
    summary(
      comparison,
      codeGrowth(variantOf(base, response.base_variant), variantOf(head, response.head_variant)),
    ),
    whatIsCompared(comparison),
    h(
      "div",
      { class: "beside even" },
      section(
        "All variables",
        "With new and deleted code, so these move without any variable losing.",
        totalsTable(page, comparison),
      ),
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
  const { series, commit, variant, run_id } = sideIn(page, "Base");
  if (series || commit || variant || run_id)
    return {
      series: series || head.series,
      commit: commit || head.commit,
      variant: variant || head.variant,
      run_id: run_id || (series || commit ? "" : head.run_id),
    };
  if (history[1]) return { ...head, commit: history[1].id, run_id: "" };
  return { ...head, variant: variantNames(run)[0] ?? stockVariant };
}

/** The sides are read at the click, which may just have entered a commit in one of them. */
function swapLink(page: Page): HTMLElement {
  const swapped = () => ({
    ...parametersOf("Base", sideIn(page, "Head")),
    ...parametersOf("Head", sideIn(page, "Base")),
  });
  const element = h(
    "a",
    { class: "button", href: page.with(swapped()), "data-focus": "swap" },
    "Swap sides",
  );
  element.addEventListener("click", () => (element.href = page.with(swapped())));
  return element;
}

export async function compareView(page: Page): Promise<Child> {
  const { project, branch } = page.selector;
  const selector = (side: Side) => ({ project, branch, ...side, with_other_runs: true });
  // The pickers must show even when a side is not recorded. The comparison then says so.
  const find = async (asked: Side): Promise<[Side, Run | undefined]> => {
    const run = await page.call("GetReport", selector(asked)).catch(ignoreNotFound);
    const commit = asked.commit || (run?.commit ?? "");
    const variant = asked.variant || shippedVariant(run);
    return [
      { series: run?.series ?? asked.series, commit, variant, run_id: run?.id ?? asked.run_id },
      run,
    ];
  };
  const [[head, headRun], allSeries] = await Promise.all([
    find(sideIn(page, "Head")),
    seriesOf(page),
  ]);
  const history = (headRun && (await historyOf(page, headRun, 100).catch(ignoreNotFound))) ?? [];
  const [base, baseRun] = await find(baseOf(page, head, headRun, history));
  // As in the gate, stock stands in where the base was recorded without the build's own variant.
  if (
    baseRun &&
    !variantOf(baseRun, base.variant) &&
    !page.get("variant") &&
    !page.get("base_variant")
  )
    base.variant = head.variant = stockVariant;
  if (!page.hasLeft)
    page.updateUrl({ ...parametersOf("Base", base), ...parametersOf("Head", head) });

  const filter = { path: page.get("path"), function: page.get("function") };
  const comparing = compareRuns(page, {
    base: selector(base),
    head: selector(head),
    filter,
    without_system_headers: true,
  });
  return [
    heading("Compare", filterFields(page), swapLink(page)),
    h(
      "div",
      { class: "beside even" },
      picker(page, "Base", base, baseRun, allSeries),
      picker(page, "Head", head, headRun, allSeries),
    ),
    h(
      "datalist",
      { id: "commits" },
      history.map(({ id, subject }) => h("option", { value: id }, `${shortCommit(id)} ${subject}`)),
    ),
    headRun && partialNotice(headRun),
    baseRun && baseRun.id !== headRun?.id && partialNotice(baseRun),
    page.deferred(comparing.then((response) => results(page, response))),
  ];
}
