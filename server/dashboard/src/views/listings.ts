// Shows a run's files, functions or variables, worst first, as a treemap and a table.

import type { FileRow, FunctionRow, Run, VariableRow } from "generated/messages";
import { exactGlob, type Request } from "../api";
import { coverageColumns, declaredColumn } from "../columns";
import type { Child } from "../dom";
import { bytes, missingBytes } from "../metrics";
import type { Page } from "../page";
import { variantSelector } from "../series";
import { type Column, type Fetch, listing } from "../table";
import {
  anchor,
  code,
  codeLink,
  functionHref,
  kindLegend,
  legend,
  runParameters,
  section,
  tabs,
} from "../widgets";
import { capitalized, count, ownNameFirst, percent, variableName } from "../wording";
import { treemap } from "./treemap";

interface Listing<Row> {
  name: string;
  title: string;
  nameOf: (row: Row) => string;
  href: (row: Row) => string;
  /** The columns between the name and the coverage figures. */
  columns: Column<Row>[];
  fetch: Fetch<Row>;
}

const maxBoxes = 40;

async function worstRows<Row extends FileRow>({
  name,
  nameOf,
  href,
  fetch,
}: Listing<Row>): Promise<Child> {
  const { rows, total } = await fetch({ search: "", sort: "" }, { size: maxBoxes, token: "" });
  const boxes = rows.map((row) => ({
    title: nameOf(row),
    label: ownNameFirst(nameOf(row)),
    detail: `${count(missingBytes(row.totals))} missing, ${percent(bytes.of(row.totals))} covered`,
    href: href(row),
    weight: missingBytes(row.totals),
    coverage: bytes.of(row.totals),
  }));
  return (
    boxes.some((box) => box.weight > 0) && [
      Number(total) > maxBoxes &&
        legend(`The boxes are the worst ${maxBoxes} of ${count(total)} ${name}.`),
      treemap(boxes),
    ]
  );
}

function show<Row extends FileRow>(page: Page, rows: Listing<Row>): Child {
  const { name, title, nameOf, href, fetch } = rows;
  const columns: Column<Row>[] = [
    { title, key: "name", cell: (row) => codeLink(href(row), nameOf(row)) },
    ...rows.columns,
    {
      title: "Missing bytes",
      key: "missing",
      meaning: "Bytes in scope without a location",
      value: (row) => missingBytes(row.totals),
    },
    ...coverageColumns<Row>(),
  ];
  return [
    page.deferred(worstRows(rows)),
    listing(page, { name, columns, sort: "-Missing bytes" }, fetch),
    kindLegend(),
  ];
}

export function listings(page: Page, run: Run, variant: string): HTMLElement {
  const path = page.get("path");
  const context = { ...runParameters(run), variant };
  const request = (query: Request, part: Request) => ({
    run: variantSelector(run, variant),
    filter: { path: exactGlob(path) },
    query,
    page: part,
  });
  const lists = {
    files: () =>
      show<FileRow>(page, {
        name: "files",
        title: "File",
        nameOf: (row) => row.file,
        href: (row) => page.with({ list: "functions", path: row.file }),
        columns: [
          {
            title: "Variables",
            key: "variables",
            value: (row) => Number(row.totals?.source_variables),
          },
        ],
        fetch: async (query, part) => {
          const listed = await page.call("ListFiles", request(query, part));
          return { rows: listed.files, total: listed.total, next: listed.next_page_token };
        },
      }),
    functions: () =>
      show<FunctionRow>(page, {
        name: "functions",
        title: "Function",
        nameOf: (row) => row.function,
        href: (row) => functionHref(row, context),
        columns: [declaredColumn],
        fetch: async (query, part) => {
          const listed = await page.call("ListFunctions", request(query, part));
          return { rows: listed.functions, total: listed.total, next: listed.next_page_token };
        },
      }),
    variables: () =>
      show<VariableRow>(page, {
        name: "variables",
        title: "Variable",
        nameOf: variableName,
        href: (row) => functionHref(row, { ...context, variable: variableName(row) }),
        columns: [
          {
            title: "Function",
            key: "function",
            cell: (row) => codeLink(functionHref(row, context), row.function),
          },
          declaredColumn,
        ],
        fetch: async (query, part) => {
          const listed = await page.call("ListVariables", request(query, part));
          return { rows: listed.variables, total: listed.total, next: listed.next_page_token };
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
    lists[chosen](),
  );
}
