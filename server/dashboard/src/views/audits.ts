// Shows what a run's audits found, such as the passes that lose variables. An audit that this file
// does not know is shown too, from its counts and findings.

import type { Audit, Finding, Run } from "generated/messages";
import { stockVariant } from "generated/variants";
import { substringGlob } from "../api";
import { percentColumn } from "../columns";
import { type Child, h } from "../dom";
import { countOf } from "../metrics";
import type { Page } from "../page";
import { runAndSeries, seriesChoice } from "../series";
import { type Column, firstFetchSize, table } from "../table";
import { sortedVariants } from "../variants";
import {
  bar,
  code,
  codeLink,
  figure,
  figures,
  functionHref,
  heading,
  legend,
  muted,
  notice,
  partialNotice,
  pill,
  runLink,
  runParameters,
  section,
  sourcePosition,
  swatch,
  tabs,
  variantChoice,
} from "../widgets";
import { capitalized, count, share } from "../wording";
import { lintSummary } from "./lint";

const titles = new Map([
  ["explain", "Pass ranking"],
  ["records", "Debug records"],
  ["check-codegen", "Code differences"],
  ["lint", "Lint"],
]);

const countTitle = (name: string) => capitalized(name.replaceAll("_", " "));

/** Ranks the counts that are named PASS/KIND. */
function ranking(page: Page, audit: Audit): Child {
  const parts = audit.counts.flatMap(({ name, value }) => {
    const [, pass, kind] = /^(.*)\/([^/]*)$/.exec(name) ?? [];
    return pass && kind && Number(value) ? [{ pass, kind, value: Number(value) }] : [];
  });
  if (parts.length === 0) return false;
  const sum = (some: typeof parts) => some.reduce((total, { value }) => total + value, 0);
  const kinds = [...new Set(parts.map(({ kind }) => kind))].sort();
  const colour = (kind: string) => `--part-${kinds.indexOf(kind) % 8}`;
  const rows = [...new Set(parts.map(({ pass }) => pass))]
    .map((pass) => ({ pass, own: parts.filter((part) => part.pass === pass) }))
    .sort((a, b) => sum(b.own) - sum(a.own));
  const most = sum(rows[0]?.own ?? []);
  const explains = audit.name === "explain";
  // The lines that no pass is blamed for are part of the gap too.
  const whole = countOf(audit, "gap_lines", sum(parts));
  return section(
    explains ? "Passes that lose variables" : "By pass",
    explains && "In pairs of a variable and a line on which it is missing.",
    table(page, {
      name: "passes",
      rows,
      shown: 15,
      searchable: rows.length > 15,
      columns: [
        { title: "Pass", class: "mono name", value: ({ pass }) => pass },
        { title: explains ? "Lines" : "Count", value: ({ own }) => sum(own) },
        percentColumn("Share", ({ own }: { own: typeof parts }) => share(sum(own), whole)),
        {
          title: "How",
          class: "bars widest",
          cell: ({ own }) =>
            bar(
              own.map(({ kind, value }) => ({
                colour: colour(kind),
                title: `${kind} ${count(value)}`,
                percent: share(value, most),
              })),
            ),
        },
      ],
    }),
    legend(kinds.map((kind) => swatch(colour(kind), kind))),
  );
}

function details({ message, listing }: Finding): Child {
  const diffClass = (line: string) =>
    line.startsWith("+") ? "gain" : line.startsWith("-") ? "loss" : undefined;
  return [
    message,
    listing.length > 0 &&
      h(
        "pre",
        {},
        listing.map((line) => h("span", { class: diffClass(line) }, `${line}\n`)),
      ),
  ];
}

async function findings(page: Page, run: Run, variant: string, audit: Audit): Promise<Child> {
  const fetch = async (search: string, size: number) => {
    const request = {
      run: { run_id: run.id, variant },
      audit: audit.name,
      filter: { function: substringGlob(search) },
      page: { size },
    };
    const { findings: rows, total } = await page.call("ListFindings", request);
    return { rows, total };
  };
  const first = await fetch("", firstFetchSize);
  if (first.rows.length === 0) return muted("Nothing was found.");
  const functionCell = (row: Finding) => {
    const context = { ...runParameters(run), variant, variable: row.variable, line: row.lines[0] };
    return row.file && row.linkage_name
      ? codeLink(functionHref(row, context), row.function)
      : code(row.function);
  };
  const countNames = [...new Set(first.rows.flatMap((row) => row.counts.map(({ name }) => name)))];
  const columns: Column<Finding>[] = [
    { title: "Function", value: (row) => row.function, cell: functionCell },
    { title: "Variable", class: "mono name", value: (row) => row.variable },
    {
      title: "Place",
      class: "muted name",
      value: (row) => (row.file ? sourcePosition(row) : row.unit),
    },
    { title: "Kind", value: (row) => row.kind },
    { title: "Pass", class: "mono name", value: (row) => row.pass },
    { title: "Lines", value: (row) => row.lines.length },
    ...countNames.map((name) => ({
      title: countTitle(name),
      value: (row: Finding) => countOf(row, name),
    })),
    {
      title: "Details",
      class: "prose",
      value: (row) => row.message + row.listing.join("\n"),
      cell: details,
    },
  ];
  const used = columns.filter(({ value }) => first.rows.some((row) => value?.(row)));
  return table(page, { name: "findings", ...first, columns: used, fetch });
}

export async function auditsView(page: Page): Promise<Child> {
  const [run, allSeries] = await runAndSeries(page);
  const all = sortedVariants(run).flatMap(({ name: variant, audits }) =>
    audits.map((audit) => ({ variant, audit })),
  );
  const named = (name?: string) => all.filter(({ audit }) => audit.name === name);
  const names = [...new Set([...titles.keys(), ...all.map(({ audit }) => audit.name)])].filter(
    (name) => named(name).length > 0,
  );
  const variants = named(names.find((name) => name === page.get("audit")) ?? names[0]);
  const chosen =
    variants.find(({ variant }) => variant === page.get("variant")) ??
    variants.find(({ variant }) => variant === stockVariant) ??
    variants[0];
  const top = heading(
    ["Audits ", muted("at ", runLink(run))],
    seriesChoice(page, allSeries, run.series),
    chosen &&
      variants.length > 1 &&
      variantChoice(
        page,
        variants.map(({ variant }) => variant),
        chosen.variant,
      ),
  );
  if (!chosen)
    return [
      top,
      notice(
        "This run has no audits. ",
        code("dwarfcov measure --explain --lint --check-codegen"),
        " records which pass lost each variable, which locations cannot be right, and whether -g changes the code.",
      ),
    ];

  const { audit, variant } = chosen;
  const sums = audit.counts.filter(({ name }) => !name.includes("/"));
  return [
    top,
    partialNotice(run),
    tabs(
      "Audits",
      names.map((name) => ({
        title: [
          titles.get(name) ?? name,
          named(name).some((item) => item.audit.failed) && [" ", pill("failed", "fault")],
        ],
        href: page.with({ audit: name, variant: "", "findings.search": "", "findings.sort": "" }),
        current: name === audit.name,
      })),
    ),
    audit.name === "lint"
      ? lintSummary(page, variants, chosen)
      : figures(sums.map(({ name, value }) => figure(countTitle(name), count(value), ""))),
    ranking(page, audit),
    section(
      `Findings in ${variant}`,
      audit.name === "explain" && "The variables that lost most come first.",
      page.deferred(findings(page, run, variant, audit)),
    ),
  ];
}
