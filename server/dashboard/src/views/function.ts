// One function: a timeline of its variables, its source, and what a debugger shows on one line.

import { type Child, fill, h } from "../dom";
import { type Loaded, loadFunction, loadLosses } from "../function/load";
import { sourceView } from "../function/source";
import { timeline } from "../function/timeline";
import { describe, linesOf, stateOf, type Track, tracksOf } from "../function/tracks";
import type { Finding, Run } from "../messages";
import { inLadderOrder, kindOf, metrics } from "../metrics";
import { link, type Page } from "../page";
import {
  change,
  choice,
  code,
  heading,
  kindLegend,
  muted,
  notice,
  place,
  runLink,
  runParameters,
  section,
  swatch,
} from "../widgets";
import { percent, shortCommit } from "../wording";

interface Names {
  head: string;
  base: string;
}

/** Like a debugger's list of locals. */
function locals(tracks: Track[], line: number, names: Names, losses: Finding[]): Child {
  const cell = (row: Parameters<typeof describe>[0]) =>
    h("td", { class: `kind-${kindOf(row?.location ?? "")}` }, describe(row));
  const rows = tracks
    .filter(({ head }) => head.has(line))
    .map((track) => {
      const loss = losses.find(
        ({ variable, lines }) => variable === track.name && lines.includes(line),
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
  return h(
    "table",
    {},
    h(
      "thead",
      {},
      h(
        "tr",
        {},
        titles.map((title) => h("th", { scope: "col" }, title)),
      ),
    ),
    h("tbody", {}, rows),
  );
}

/** Where two variants first part, for the chosen variable if there is one. */
function mostTelling(tracks: Track[], lines: number[], variable: string): number {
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
  head: Loaded,
  base: Loaded | undefined,
  names: Names,
  losses: Finding[],
): Child {
  const tracks = tracksOf(head, base);
  const lines = linesOf(tracks);
  if (lines.length === 0)
    return notice("No line of this function has code with an assigned variable in scope.");

  const state = { variable: page.get("variable"), line: Number(page.get("line")) };
  if (!lines.includes(state.line)) state.line = mostTelling(tracks, lines, state.variable);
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
    page.remember(Object.assign(state, { line, variable }));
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
        h("span", { class: "swatch" }, h("i", { class: "patchy" }), "at some stops only"),
        base && [swatch("--gain", "gained"), swatch("--loss", "lost")],
      ),
    ),
    !head.source &&
      notice(
        "This file's text is not stored. Runs of ",
        code("dwarfcov measure"),
        " keep the project's own files, and runs of ",
        code("dwarfcov analyze"),
        " keep none.",
      ),
    h("section", { class: "explorer" }, source.element, panel),
  ];
}

function scores(run: Run, { row }: Loaded, base: Loaded | undefined): HTMLElement {
  const file = link("commit", { ...runParameters(run), path: row.file });
  return h(
    "p",
    { class: "facts" },
    h("span", {}, h("a", { href: file }, place(row)), muted(" at "), runLink(run)),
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

/** The variant that shows best what `variant` adds. */
function usualBase(variant: string, measured: string[]): string {
  const base = variant === "backup" ? "propagate" : "stock";
  return base !== variant && measured.includes(base) ? base : "none";
}

export async function functionView(page: Page): Promise<Child> {
  const variant = page.get("variant") || "stock";
  const [run, otherRun] = await Promise.all([
    page.call("GetReport", { ...page.selector, variant }),
    page.get("base_run") ? page.call("GetReport", { run_id: page.get("base_run") }) : undefined,
  ]);
  const baseRun = otherRun ?? run;
  const variantsOf = ({ variants }: Run) =>
    inLadderOrder(
      variants.map(({ name }) => name),
      (name) => name,
    );
  const baseVariant = page.get("base_variant") || usualBase(variant, variantsOf(baseRun));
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
  const baseLink = h("a", { href: atBase }, "Show the base's.");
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
      choice("Base", ["none", ...variantsOf(baseRun)], baseVariant, (base_variant) =>
        page.go({ base_variant }),
      ),
      choice("Variant", variantsOf(run), variant, (chosen) => page.go({ variant: chosen })),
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
    explorer(page, head, base, names, losses),
  ];
}
