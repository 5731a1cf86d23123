// Shows a run's files, functions or variables, worst first, as a treemap and a table.

import type { FileRow, FunctionRow, Run, VariableRow } from "generated/messages";
import { exactGlob, type Request, substringGlob } from "../api";
import { coverageColumns, declaredColumn } from "../columns";
import type { Child } from "../dom";
import { bytes, missingBytes } from "../metrics";
import type { Page } from "../page";
import { type Column, firstFetchSize, type Rows, table } from "../table";
import {
  anchor,
  code,
  codeLink,
  functionHref,
  kindLegend,
  runParameters,
  section,
  tabs,
} from "../widgets";
import { capitalized, count, percent, variableName } from "../wording";
import { treemap } from "./treemap";

interface Listing<Row> {
  name: string;
  title: string;
  nameOf: (row: Row) => string;
  href: (row: Row) => string;
  /** The columns between the name and the coverage figures. */
  columns: Column<Row>[];
  fetch: (search: string, size: number) => Promise<Rows<Row>>;
}

async function show<Row extends FileRow>(page: Page, listing: Listing<Row>): Promise<Child> {
  const { name, title, nameOf, href, fetch } = listing;
  const first = await fetch("", firstFetchSize);
  const boxes = first.rows.slice(0, 40).map((row) => ({
    title: nameOf(row),
    detail: `${count(missingBytes(row.totals))} missing, ${percent(bytes.of(row.totals))} covered`,
    href: href(row),
    weight: missingBytes(row.totals),
    coverage: bytes.of(row.totals),
  }));
  const columns: Column<Row>[] = [
    { title, value: nameOf, cell: (row) => codeLink(href(row), nameOf(row)) },
    ...listing.columns,
    {
      title: "Missing bytes",
      meaning: "Bytes in scope without a location",
      value: (row) => missingBytes(row.totals),
    },
    ...coverageColumns<Row>(),
  ];
  return [
    boxes.some((box) => box.weight > 0) && treemap(boxes),
    table(page, { name, ...first, columns, fetch }),
    kindLegend(),
  ];
}

export function listings(page: Page, run: Run, variant: string): HTMLElement {
  const path = page.get("path");
  const context = { ...runParameters(run), variant };
  const request = (filter: Request, size: number) => ({
    run: { run_id: run.id, variant },
    filter: { path: exactGlob(path), ...filter },
    page: { size },
  });
  const lists = {
    files: () =>
      show<FileRow>(page, {
        name: "files",
        title: "File",
        nameOf: (row) => row.file,
        href: (row) => page.with({ list: "functions", path: row.file }),
        columns: [{ title: "Variables", value: (row) => Number(row.totals?.source_variables) }],
        fetch: async (search, size) => {
          const filter = search ? { path: substringGlob(search) } : {};
          const { files, total } = await page.call("ListFiles", request(filter, size));
          return { rows: files, total };
        },
      }),
    functions: () =>
      show<FunctionRow>(page, {
        name: "functions",
        title: "Function",
        nameOf: (row) => row.function,
        href: (row) => functionHref(row, context),
        columns: [declaredColumn],
        fetch: async (search, size) => {
          const filter = { function: substringGlob(search) };
          const { functions, total } = await page.call("ListFunctions", request(filter, size));
          return { rows: functions, total };
        },
      }),
    variables: () =>
      show<VariableRow>(page, {
        name: "variables",
        title: "Variable",
        nameOf: variableName,
        href: (row) => functionHref(row, { ...context, variable: variableName(row) }),
        columns: [
          { title: "Function", class: "mono name", value: (row) => row.function },
          declaredColumn,
        ],
        fetch: async (search, size) => {
          const filter = { variable: substringGlob(search) };
          const { variables, total } = await page.call("ListVariables", request(filter, size));
          return { rows: variables, total };
        },
      }),
  };
  const names = ["files", "functions", "variables"] as const;
  const chosen = names.find((name) => name === page.get("list")) ?? "functions";
  return section(
    ["Where locations are missing", path && [" in ", code(path)]],
    [
      `In ${variant}. A box's area is its missing bytes, and the redder it is, the lower its coverage. `,
      path && anchor(page.with({ path: "" }), "All files"),
    ],
    tabs(
      "Listing",
      names.map((list) => ({
        title: capitalized(list),
        href: page.with({ list }),
        current: list === chosen,
      })),
    ),
    page.deferred(lists[chosen]()),
  );
}
