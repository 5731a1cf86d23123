// One run: how it went, its variants, and where its locations are missing.

import { unlessMissing } from "../api";
import { histogram } from "../charts";
import { coverageColumns } from "../columns";
import { historyOf } from "../commits";
import { type Child, h } from "../dom";
import type { Run, VariantResult } from "../messages";
import { inLadderOrder, metrics } from "../metrics";
import { link, type Page, reload } from "../page";
import { seriesChoice, seriesOf } from "../series";
import { table } from "../table";
import {
  choice,
  code,
  figure,
  heading,
  kindLegend,
  muted,
  notice,
  partialNotice,
  pill,
  progress,
  runParameters,
  section,
  statePill,
} from "../widgets";
import { count, counted, percent, shortCommit, when } from "../wording";
import { listings } from "./listings";

async function facts(page: Page, run: Run): Promise<Child> {
  const [own, previous] = run.variants.length
    ? ((await historyOf(page, run, 2).catch(unlessMissing)) ?? [])
    : [];
  const { project, series, commit, setup } = run;
  const parts = [
    run.branch,
    setup?.toolchain?.version,
    setup?.target,
    counted(run.progress.units, "unit"),
    when(run.submitted_time),
  ];
  return [
    own?.subject && h("p", { class: "subject" }, own.subject),
    h(
      "p",
      { class: "facts" },
      statePill(run),
      parts.map((part) => part && muted(part)),
      setup &&
        setup.flags.length > 0 &&
        h("code", { class: "name", title: setup.flags.join(" ") }, setup.flags.join(" ")),
      previous &&
        h(
          "a",
          { href: link("compare", { project, series, commit, base: previous.id }) },
          "Compare with the commit before",
        ),
    ),
  ];
}

async function failedUnits(page: Page, run: Run): Promise<Child> {
  const request = { run: { run_id: run.id }, failed_only: true, page: { size: 1000 } };
  const { units } = await page.call("ListUnits", request);
  return table(page, {
    name: "failed units",
    rows: units,
    total: run.progress.failed,
    shown: 5,
    searchable: units.length > 5,
    columns: [
      { title: "Unit", class: "mono name", value: (unit) => unit.path },
      {
        title: "Message",
        class: "widest",
        value: (unit) => unit.message,
        cell: (unit) => h("pre", {}, unit.message),
      },
    ],
  });
}

function variantTable(page: Page, run: Run, chosen: VariantResult): HTMLElement {
  const stock = run.variants.find(({ name }) => name === "stock");
  const codeCell = (variant: VariantResult) => {
    if (variant.code_mismatches.length > 0)
      return pill("failed", `changed in ${variant.code_mismatches.join(", ")}`);
    return (
      variant !== stock &&
      muted(variant.code_digest === stock?.code_digest ? "as stock" : "differs")
    );
  };
  return table(page, {
    name: "variants",
    rows: inLadderOrder(run.variants, ({ name }) => name),
    searchable: false,
    columns: [
      {
        title: "Variant",
        value: ({ name }) => name,
        cell: ({ name, flags }) =>
          h(
            "a",
            {
              href: page.with({ variant: name }),
              title: flags.join(" "),
              "aria-current": name === chosen.name,
            },
            code(name),
          ),
      },
      ...coverageColumns<VariantResult>(),
      ...(run.variants.length > 1 ? [{ title: "Code", class: "name", cell: codeCell }] : []),
    ],
  });
}

/** One for each audit, with a link for each variant in which it failed. */
function faultNotices(run: Run): Child {
  const faults = run.variants.flatMap(({ name: variant, audits }) =>
    audits.filter(({ failed }) => failed).map(({ name: audit }) => ({ audit, variant })),
  );
  return [...new Set(faults.map(({ audit }) => audit))].map((name) =>
    notice(
      `The audit ${name} found a fault in `,
      faults
        .filter(({ audit }) => audit === name)
        .map((fault, index) => [
          index > 0 && ", ",
          h("a", { href: link("audits", { ...runParameters(run), ...fault }) }, fault.variant),
        ]),
      ".",
    ),
  );
}

function results(page: Page, run: Run, chosen: VariantResult): Child {
  const { totals } = chosen;
  return [
    faultNotices(run),
    h(
      "div",
      { class: "figures" },
      metrics.map(({ title, meaning, of }) => figure(title, percent(of(totals)), meaning)),
    ),
    h(
      "div",
      { class: "beside" },
      section("Variants", "", variantTable(page, run, chosen), kindLegend()),
      section(
        "Variables by byte coverage",
        `${count(totals.source_variables)} in ${chosen.name}`,
        histogram(page, [{ name: chosen.name, colour: "--accent", totals }]),
      ),
    ),
    run.detail_expired
      ? notice("This run's files, functions and variables have expired. Its totals remain.")
      : listings(page, run, chosen.name),
  ];
}

export async function commitView(page: Page): Promise<Child> {
  const wanted = page.get("variant") || "stock";
  const [run, allSeries] = await Promise.all([
    page.call("GetReport", { ...page.selector, variant: wanted }),
    seriesOf(page),
  ]);
  const running = run.state === "STATE_RUNNING";
  if (running) page.soon(reload);
  const names = inLadderOrder(
    run.variants.map(({ name }) => name),
    (name) => name,
  );
  const chosen = run.variants.find(({ name }) => name === wanted);
  return [
    heading(
      ["Commit ", code(shortCommit(run.commit))],
      seriesChoice(page, allSeries, run.series),
      names.length > 0 && choice("Variant", names, wanted, (variant) => page.go({ variant })),
    ),
    await facts(page, run),
    running && section("Running", "Its results appear here when it ends.", progress(run)),
    partialNotice(run),
    run.notes.length > 0 &&
      h(
        "details",
        { open: run.notes.length <= 3 },
        h("summary", {}, counted(run.notes.length, "note")),
        h(
          "ul",
          {},
          run.notes.map((note) => h("li", {}, note)),
        ),
      ),
    run.progress.failed > 0 && section("Failed units", "", await failedUnits(page, run)),
    chosen
      ? results(page, run, chosen)
      : names.length > 0 && notice(`Variant '${wanted}' was not measured in this run.`),
  ];
}
