// Shows one run: its state, its variants, and where its locations are missing.

import type { Run, UnitResult, VariantResult } from "generated/messages";
import { stockVariant, summaries } from "generated/variants";
import { ignoreNotFound } from "../api";
import { histogram } from "../charts";
import { coverageColumns } from "../columns";
import { historyOf } from "../commits";
import { type Child, h } from "../dom";
import { allMetrics } from "../metrics";
import { link, type Page, reload } from "../page";
import { runAndSeries, seriesChoice } from "../series";
import { type Column, listing, table } from "../table";
import { codeGrowth, shippedVariant, sortedVariants, variantNames, variantOf } from "../variants";
import {
  anchor,
  code,
  figure,
  figures,
  heading,
  kindLegend,
  muted,
  notice,
  partialNotice,
  pill,
  progress,
  progressOf,
  runParameters,
  section,
  statePill,
  variantChoice,
} from "../widgets";
import { count, counted, dateTime, percent, shortCommit } from "../wording";
import { listings } from "./listings";

async function runDetails(page: Page, run: Run): Promise<Child> {
  const [own, previous] = run.variants.length
    ? ((await historyOf(page, run, 2).catch(ignoreNotFound)) ?? [])
    : [];
  const { project, series, commit, setup } = run;
  const parts = [
    run.branch,
    setup?.toolchain?.version,
    setup?.target,
    counted(progressOf(run).units, "unit"),
    dateTime(run.submitted_time),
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
        anchor(
          link("compare", { project, series, commit, base: previous.id }),
          "Compare with the commit before",
        ),
    ),
  ];
}

function failedUnits(page: Page, run: Run): Child {
  const columns: Column<UnitResult>[] = [
    { title: "Unit", key: "path", class: "mono name", value: (unit) => unit.path },
    {
      title: "Message",
      key: "message",
      class: "widest",
      cell: (unit) => h("pre", {}, unit.message),
    },
  ];
  const layout = {
    name: "failed units",
    columns,
    shown: 5,
    searchable: progressOf(run).failed > 5,
  };
  return listing(page, layout, async (query, part) => {
    const listed = await page.call("ListUnits", {
      run: { run_id: run.id },
      failed_only: true,
      query,
      page: part,
    });
    return { rows: listed.units, total: listed.total, next: listed.next_page_token };
  });
}

function variantTable(page: Page, run: Run, chosen: VariantResult): HTMLElement {
  const stock = variantOf(run, stockVariant);
  const codeCell = (variant: VariantResult) => {
    if (variant.code_mismatches.length > 0)
      return pill("failed", `changed in ${variant.code_mismatches.join(", ")}`);
    return (
      variant !== stock &&
      muted(
        variant.code_digest === stock?.code_digest
          ? `as ${stockVariant}`
          : `differs${codeGrowth(stock, variant)}`,
      )
    );
  };
  return table(page, {
    name: "variants",
    rows: sortedVariants(run),
    searchable: false,
    columns: [
      {
        title: "Variant",
        value: ({ name }) => name,
        cell: ({ name, flags }) => {
          const [href, title] = [page.with({ variant: name }), summaries[name] ?? flags.join(" ")];
          return h("a", { href, title, "aria-current": name === chosen.name }, code(name));
        },
      },
      ...coverageColumns<VariantResult>(),
      ...(run.variants.length > 1 ? [{ title: "Code", class: "name", cell: codeCell }] : []),
    ],
  });
}

/** Makes a notice for each audit that failed, with a link for each variant in which it failed. */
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
          anchor(link("audits", { ...runParameters(run), ...fault }), fault.variant),
        ]),
      ".",
    ),
  );
}

function results(page: Page, run: Run, chosen: VariantResult): Child {
  const { totals } = chosen;
  return [
    faultNotices(run),
    figures(
      allMetrics.map(({ title, meaning, of }) => figure(title, percent(of(totals)), meaning)),
    ),
    h(
      "div",
      { class: "beside" },
      section("Variants", "", variantTable(page, run, chosen), kindLegend()),
      section(
        "Variables by byte coverage",
        `${count(totals?.source_variables ?? 0)} in ${chosen.name}`,
        histogram(page, [{ name: chosen.name, colour: "--accent", totals }]),
      ),
    ),
    run.detail_expired
      ? notice("This run's files, functions and variables have expired. Its totals remain.")
      : listings(page, run, chosen.name),
  ];
}

export async function commitView(page: Page): Promise<Child> {
  const [run, allSeries] = await runAndSeries(page);
  const wanted = page.get("variant") || shippedVariant(run);
  const running = run.state === "STATE_RUNNING";
  if (running) page.schedulePoll(reload);
  const names = variantNames(run);
  const chosen = variantOf(run, wanted);
  return [
    heading(
      ["Commit ", code(shortCommit(run.commit))],
      seriesChoice(page, allSeries, run.series),
      names.length > 0 && variantChoice(page, names, wanted),
    ),
    await runDetails(page, run),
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
    progressOf(run).failed > 0 && section("Failed units", "", failedUnits(page, run)),
    chosen
      ? results(page, run, chosen)
      : names.length > 0 && notice(`Variant '${wanted}' was not measured in this run.`),
  ];
}
