// Shows one function: a timeline of its variables, its source, and the locals on one line.

import type { Finding, Run } from "generated/messages";
import { stockVariant } from "generated/variants";
import { exactGlob } from "../api";
import { type Child, fill, h } from "../dom";
import { type FunctionDetail, loadFunction, loadLosses } from "../function/load";
import { sourceView } from "../function/source";
import { type SideNames, timeline } from "../function/timeline";
import { linesOf, locationText, stateOf, type Track, tracksOf } from "../function/tracks";
import { kindOf, metrics } from "../metrics";
import { link, type Page } from "../page";
import { gainPairs, variantNames } from "../variants";
import {
  anchor,
  change,
  choice,
  code,
  heading,
  kindLegend,
  muted,
  notice,
  runLink,
  runParameters,
  section,
  sourcePosition,
  swatch,
  variantChoice,
} from "../widgets";
import { percent, shortCommit, variableName } from "../wording";

/** Lists the variables on one line, as a debugger lists its locals. */
function locals(tracks: Track[], line: number, names: SideNames, losses: Finding[]): Child {
  const cell = (row: Parameters<typeof locationText>[0]) =>
    h("td", { class: `kind-${kindOf(row?.location ?? "")}` }, locationText(row));
  const rows = tracks
    .filter(({ head }) => head.has(line))
    .map((track) => {
      const loss = losses.find(
        (each) =>
          variableName({ ...each, name: each.variable }) === track.name &&
          each.lines.includes(line),
      );
      return h(
        "tr",
        { class: stateOf(track, line) },
        h(
          "th",
          { scope: "row" },
          track.name,
          loss && h("small", {}, `${loss.kind} by ${loss.pass}`),
        ),
        track.base && cell(track.base.get(line)),
        cell(track.head.get(line)),
      );
    });
  const titles = [`Line ${line}`, names.base, names.head].filter(Boolean);
  const headers = titles.map((title) => h("th", { scope: "col" }, title));
  return h("table", {}, h("thead", {}, h("tr", {}, headers)), h("tbody", {}, rows));
}

/** Finds the first line on which the variants differ, for the chosen variable if there is one. */
function initialLine(tracks: Track[], lines: number[], variable: string): number {
  const chosen = tracks.filter(({ name }) => name === variable);
  const firstWith = (...wanted: string[]) =>
    lines.find((line) =>
      (chosen.length ? chosen : tracks).some((track) =>
        wanted.includes(stateOf(track, line) ?? ""),
      ),
    );
  return firstWith("gained", "lost") ?? firstWith("missing") ?? lines[0] ?? 0;
}

function explorer(
  page: Page,
  run: Run,
  head: FunctionDetail,
  base: FunctionDetail | undefined,
  names: SideNames,
  losses: Finding[],
): Child {
  const tracks = tracksOf(head, base);
  const lines = linesOf(tracks);
  if (lines.length === 0)
    return notice(
      Number(head.row.totals?.variables_without_lines) > 0
        ? "This function has too many variables and lines to be measured line by line. Its bytes and calls count."
        : "No line of this function has code with an assigned variable in scope.",
    );

  const state = { variable: page.get("variable"), line: Number(page.get("line")) };
  if (!lines.includes(state.line)) state.line = initialLine(tracks, lines, state.variable);
  const panel = h("div", {
    class: "locals",
    tabindex: 0,
    role: "region",
    "aria-label": "Variables on this line",
  });
  const show = () => {
    lanes.show(state.line, state.variable);
    source.show(state.line, state.variable);
    fill(panel, locals(tracks, state.line, names, losses));
  };
  const pick = ({ line = state.line, variable = state.variable }) => {
    page.updateUrl(Object.assign(state, { line, variable }));
    show();
  };
  const lanes = timeline(tracks, lines, names, pick);
  const source = sourceView(head.source, tracks, lines, (line) => pick({ line }));
  show();

  const overlaid = base ? `The thin lane is ${names.base}, and the thick one ${names.head}. ` : "";
  return [
    section(
      "Locations",
      `${overlaid}Pick a variable to follow it through the source.`,
      lanes.element,
      kindLegend(
        swatch("--nowhere", "optimized out"),
        h("span", { class: "swatch" }, h("i", { class: "intermittent" }), "at some stops only"),
        base && [swatch("--gain", "gained"), swatch("--loss", "lost")],
      ),
    ),
    !head.source &&
      run.sources_expired &&
      notice("This run's source text has expired. Measure its commit again to see it."),
    !head.source &&
      !run.sources_expired &&
      notice(
        "This file's text is not stored. Runs of ",
        code("dwarfcov measure"),
        " keep the project's own files, and runs of ",
        code("dwarfcov analyze"),
        " keep none.",
      ),
    h(
      "section",
      { class: "explorer", "data-arrival": !!page.get("variable") },
      source.element,
      panel,
    ),
  ];
}

function scores(run: Run, { row }: FunctionDetail, base: FunctionDetail | undefined): HTMLElement {
  const file = link("commit", { ...runParameters(run), path: row.file });
  return h(
    "p",
    { class: "facts" },
    h("span", {}, anchor(file, sourcePosition(row)), muted(" at "), runLink(run)),
    anchor(
      link("trend", {
        project: run.project,
        series: run.series,
        path: exactGlob(row.file),
        function: exactGlob(row.linkage_name),
        metric: "lines",
      }),
      "Its history",
    ),
    metrics.map(({ title, meaning, of }) =>
      h(
        "span",
        { title: meaning },
        muted(`${title} `),
        h("b", {}, percent(of(row.totals))),
        " ",
        base && !Number.isNaN(of(row.totals)) && change(of(row.totals) - of(base.row.totals), 1),
      ),
    ),
  );
}

/** Picks the base that best shows what `variant` adds. */
function defaultBase(variant: string, measured: string[]): string {
  const base = gainPairs.find(({ to }) => to === variant)?.from ?? stockVariant;
  return base !== variant && measured.includes(base) ? base : "none";
}

export async function functionView(page: Page): Promise<Child> {
  const variant = page.variant;
  const [run, otherRun] = await Promise.all([
    page.call("GetReport", page.selector),
    page.get("base_run")
      ? page.call("GetReport", { run_id: page.get("base_run"), with_other_runs: true })
      : undefined,
  ]);
  page.pin(run);
  const baseRun = otherRun ?? run;
  const baseVariant = page.get("base_variant") || defaultBase(variant, variantNames(baseRun));
  const [head, other, losses] = await Promise.all([
    loadFunction(page, run.id, variant, true),
    baseVariant === "none" ? undefined : loadFunction(page, baseRun.id, baseVariant, !!otherRun),
    loadLosses(page, run, variant),
  ]);

  const atBase = page.with({
    ...runParameters(baseRun),
    variant: baseVariant,
    base_run: "",
    base_variant: "none",
    line: "",
  });
  const baseLink = anchor(atBase, "Show the base's.");
  if (!head)
    return notice(
      `Function '${page.get("function")}' of '${page.get("file")}' has no variables in ${variant} at `,
      runLink(run),
      ". ",
      other && baseLink,
    );

  // The lines of two commits can be matched only by their text.
  const base = baseRun.commit === run.commit || (head.source && other?.source) ? other : undefined;
  const label = (name: string, of: Run) =>
    !otherRun
      ? name
      : `${name} at ${baseRun.commit === run.commit ? of.series : shortCommit(of.commit)}`;
  const names = { head: label(variant, run), base: base ? label(baseVariant, baseRun) : "" };
  return [
    heading(
      code(head.row.function),
      choice("Base", ["none", ...variantNames(baseRun)], baseVariant, (base_variant) =>
        page.go({ base_variant }),
      ),
      variantChoice(page, variantNames(run), variant),
    ),
    scores(run, head, other),
    other &&
      !base &&
      notice(
        "Without its text, the function's lines cannot be matched with those at ",
        runLink(baseRun),
        ". ",
        baseLink,
      ),
    explorer(page, run, head, base, names, losses),
  ];
}
