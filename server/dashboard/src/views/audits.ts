// Shows what a run's audits found, such as the passes that lose variables. An audit that this file
// does not know is shown too, from its counts and findings.

import type { Audit, Finding, Run } from "generated/messages";
import { stockVariant } from "generated/variants";
import { percentColumn } from "../columns";
import { type Child, h } from "../dom";
import { countOf } from "../metrics";
import type { Page } from "../page";
import { runAndSeries, seriesChoice, variantSelector } from "../series";
import { type Column, type Fetch, listing, table } from "../table";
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
import { capitalized, count, share, variableName } from "../wording";
import { lintSummary } from "./lint";

const titles = new Map([
  ["explain", "Pass ranking"],
  ["calls", "During calls"],
  ["records", "Debug records"],
  ["check-codegen", "Code differences"],
  ["lint", "Lint"],
]);

const purposes = new Map([
  ["explain", "Which compiler pass took each variable from the lines on which it is missing."],
  [
    "calls",
    "The lines on which a stop has a variable, and a backtrace through their call does not.",
  ],
  ["faults", "The passes that left a variable with a wrong value."],
  [
    "records",
    "The compiler's notes of where a variable is, and the passes that add needless ones.",
  ],
  [
    "check-codegen",
    "Functions and data that differ when compiled with -g and without, which they never should.",
  ],
]);

/** How a pass lost a variable, or wasted records. docs/guides/explain.md has examples. */
const kindMeanings = new Map([
  ["deleted", "its records were deleted"],
  ["undefined", "its record was made undefined"],
  ["overwritten", "its register was overwritten"],
  ["replaced", "the node with its value was replaced"],
  ["unmerged", "paths bring different values, and nothing merges them"],
  ["moved", "code or records moved, so the line runs where it has no value"],
  ["untracked", "the value is still held, but the tracker lost it"],
  ["unexplained", "no pass is to blame"],
  ["duplicate", "a record that repeats the one before"],
  ["redundant", "a record that the next one replaces at once"],
]);

const countTitle = (name: string) => capitalized(name.replaceAll("_", " "));

/** Ranks the counts that are named PASS/KIND. */
function ranking(page: Page, audit: Audit): Child {
  const parts = audit.counts.flatMap(({ name, value }) => {
    const [, pass, kind] = /^(.*)\/([^/]*)$/.exec(name) ?? [];
    if (!pass || !kind || !Number(value)) return [];
    return [
      { pass: kind === "replaced" ? `${pass} (replaced nodes)` : pass, kind, value: Number(value) },
    ];
  });
  const unexplained = countOf(audit, "unexplained_lines");
  const explains = audit.name === "explain";
  if (explains) parts.push({ pass: "unexplained", kind: "unexplained", value: unexplained });
  if (parts.length === 0) return false;
  const sum = (some: typeof parts) => some.reduce((total, { value }) => total + value, 0);
  const kinds = [...new Set(parts.map(({ kind }) => kind))].sort();
  const colour = (kind: string) => `--part-${kinds.indexOf(kind) % 8}`;
  const rows = [...new Set(parts.map(({ pass }) => pass))]
    .map((pass) => ({ pass, own: parts.filter((part) => part.pass === pass) }))
    .sort(
      (a, b) =>
        Number(a.pass === "unexplained") - Number(b.pass === "unexplained") ||
        sum(b.own) - sum(a.own),
    );
  const most = Math.max(...rows.map(({ own }) => sum(own)));
  const whole = countOf(audit, "gap_lines", sum(parts));
  return section(
    explains ? "Passes that lose variables" : "By pass",
    explains && "In pairs of a variable and a line on which it is missing.",
    table(page, {
      name: "passes",
      rows,
      shown: 50,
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
    legend(
      kinds.map((kind) =>
        swatch(colour(kind), [kind, kindMeanings.get(kind)].filter(Boolean).join(": ")),
      ),
    ),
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

/** How many findings decide which columns the table has. */
const sampleSize = 500;

async function findings(page: Page, run: Run, variant: string, audit: Audit): Promise<Child> {
  const fetch: Fetch<Finding> = async (query, part) => {
    const listed = await page.call("ListFindings", {
      run: variantSelector(run, variant),
      audit: audit.name,
      query,
      page: part,
    });
    return { rows: listed.findings, total: listed.total, next: listed.next_page_token };
  };
  const sample = (await fetch({ search: "", sort: "" }, { size: sampleSize, token: "" })).rows;
  if (sample.length === 0) return muted("Nothing was found.");
  const nameOf = (row: Finding) => row.variable && variableName({ ...row, name: row.variable });
  const functionCell = (row: Finding) => {
    const context = { ...runParameters(run), variant, variable: nameOf(row), line: row.lines[0] };
    return row.file && row.linkage_name
      ? codeLink(functionHref(row, context), row.function)
      : code(row.function);
  };
  const countNames = [...new Set(sample.flatMap((row) => row.counts.map(({ name }) => name)))];
  const columns: Column<Finding>[] = [
    { title: "Function", key: "function", value: (row) => row.function, cell: functionCell },
    { title: "Variable", key: "variable", class: "mono name", value: nameOf },
    {
      title: "Place",
      key: "place",
      class: "muted name",
      value: (row) => (row.file ? sourcePosition(row) : row.unit),
    },
    {
      title: "Kind",
      key: "kind",
      value: (row) => row.kind,
      cell: ({ kind }) => h("span", { title: kindMeanings.get(kind) }, kind),
    },
    { title: "Pass", key: "pass", class: "mono name", value: (row) => row.pass },
    { title: "Lines", key: "lines", value: (row) => row.lines.length },
    ...countNames.map((name) => ({
      title: countTitle(name),
      key: name,
      value: (row: Finding) => countOf(row, name),
    })),
    {
      title: "Details",
      key: "message",
      class: "prose",
      value: (row) => row.message + row.listing.join("\n"),
      cell: details,
    },
  ];
  const used = columns.filter(({ value }) => sample.some((row) => value?.(row)));
  return listing(page, { name: "findings", columns: used, sort: "-Lines" }, fetch);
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
      partialNotice(run),
      run.variants.length > 0 &&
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
    purposes.has(audit.name) && h("p", { class: "hint purpose" }, purposes.get(audit.name)),
    audit.name === "lint"
      ? lintSummary(page, variants, chosen)
      : figures(sums.map(({ name, value }) => figure(countTitle(name), count(value), ""))),
    ranking(page, audit),
    section(`Findings in ${variant}`, "", page.deferred(findings(page, run, variant, audit))),
  ];
}
