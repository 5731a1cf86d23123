// What a run's audits found: the passes that lose variables, lint findings, code differences.
// Any audit shows, by its counts and findings alone.

import { containing } from "../api";
import { percentColumn } from "../columns";
import { type Child, h } from "../dom";
import type { Audit, Finding, Run } from "../messages";
import { inLadderOrder } from "../metrics";
import type { Page } from "../page";
import { seriesChoice, seriesOf } from "../series";
import { type Column, firstFetch, table } from "../table";
import {
  bar,
  choice,
  code,
  codeLink,
  figure,
  functionHref,
  heading,
  muted,
  notice,
  partialNotice,
  pill,
  place,
  runLink,
  runParameters,
  section,
  swatch,
  tabs,
} from "../widgets";
import { capitalized, count, share } from "../wording";
import { lintSummary } from "./lint";

const titles = new Map([
  ["explain", "Pass ranking"],
  ["records", "Debug records"],
  ["check-codegen", "Code differences"],
  ["lint", "Lint"],
]);

const spaced = (name: string) => capitalized(name.replaceAll("_", " "));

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
  const whole = Number(audit.counts.find(({ name }) => name === "gap_lines")?.value ?? sum(parts));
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
    h(
      "p",
      { class: "legend" },
      kinds.map((kind) => swatch(colour(kind), kind)),
    ),
  );
}

function details({ message, listing }: Finding): Child {
  const mood = (line: string) =>
    line.startsWith("+") ? "gain" : line.startsWith("-") ? "loss" : undefined;
  return [
    message,
    listing.length > 0 &&
      h(
        "pre",
        {},
        listing.map((line) => h("span", { class: mood(line) }, `${line}\n`)),
      ),
  ];
}

async function findings(page: Page, run: Run, variant: string, audit: Audit): Promise<Child> {
  const fetch = async (search: string, size: number) => {
    const request = {
      run: { run_id: run.id, variant },
      audit: audit.name,
      filter: { function: containing(search) },
      page: { size },
    };
    const { findings: rows, total } = await page.call("ListFindings", request);
    return { rows, total: Number(total) };
  };
  const first = await fetch("", firstFetch);
  if (first.rows.length === 0) return muted("Nothing was found.");
  const functionCell = (row: Finding) => {
    const context = { ...runParameters(run), variant, variable: row.variable, line: row.lines[0] };
    return row.file && row.linkage_name
      ? codeLink(functionHref(row, context), row.function)
      : code(row.function);
  };
  const counted = [...new Set(first.rows.flatMap((row) => row.counts.map(({ name }) => name)))];
  const columns: Column<Finding>[] = [
    { title: "Function", value: (row) => row.function, cell: functionCell },
    { title: "Variable", class: "mono name", value: (row) => row.variable },
    { title: "Place", class: "muted name", value: (row) => (row.file ? place(row) : row.unit) },
    { title: "Kind", value: (row) => row.kind },
    { title: "Pass", class: "mono name", value: (row) => row.pass },
    { title: "Lines", value: (row) => row.lines.length },
    ...counted.map((name) => ({
      title: spaced(name),
      value: (row: Finding) => Number(row.counts.find((known) => known.name === name)?.value ?? 0),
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
  const [run, allSeries] = await Promise.all([
    page.call("GetReport", page.selector),
    seriesOf(page),
  ]);
  const all = inLadderOrder(run.variants, ({ name }) => name).flatMap(({ name: variant, audits }) =>
    audits.map((audit) => ({ variant, audit })),
  );
  const named = (name?: string) => all.filter(({ audit }) => audit.name === name);
  const names = [...new Set([...titles.keys(), ...all.map(({ audit }) => audit.name)])].filter(
    (name) => named(name).length > 0,
  );
  const variants = named(names.find((name) => name === page.get("audit")) ?? names[0]);
  const chosen =
    variants.find(({ variant }) => variant === page.get("variant")) ??
    variants.find(({ variant }) => variant === "stock") ??
    variants[0];
  const top = heading(
    ["Audits ", muted("at ", runLink(run))],
    seriesChoice(page, allSeries, run.series),
    chosen &&
      variants.length > 1 &&
      choice(
        "Variant",
        variants.map(({ variant }) => variant),
        chosen.variant,
        (variant) => page.go({ variant }),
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
      : h(
          "div",
          { class: "figures" },
          sums.map(({ name, value }) => figure(spaced(name), count(value), "")),
        ),
    ranking(page, audit),
    section(
      `Findings in ${variant}`,
      audit.name === "explain" && "The variables that lost most come first.",
      page.later(findings(page, run, variant, audit)),
    ),
  ];
}
