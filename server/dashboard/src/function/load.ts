// Fetches one function of one run and variant: its variables line by line, and its text.

import type { Finding, FunctionRow, Run, VariableRow } from "generated/messages";
import { exactGlob, ignoreNotFound, maxPage } from "../api";
import type { Page } from "../page";
import { variantSelector } from "../series";
import { variantOf } from "../variants";
import type { Source } from "./source";

export interface FunctionDetail {
  row: FunctionRow;
  variables: VariableRow[];
  source?: Source;
}

/** #line directives can put a function's lines far apart. */
const maxLines = 5000;
/** The closing brace is looked for in this many lines past the last stop. */
const maxLinesPastLastStop = 12;

function filterFor(page: Page) {
  const [file, name] = [page.get("file"), page.get("function")];
  return {
    filter: { path: exactGlob(file), function: exactGlob(name) },
    // A pattern also matches overloads, and the files below a folder.
    isExactMatch: (row: Pick<FunctionRow, "file" | "linkage_name" | "function_ordinal">) =>
      row.file === file &&
      row.linkage_name === name &&
      row.function_ordinal === Number(page.get("ordinal")),
  };
}

async function loadSource(page: Page, run_id: string, row: FunctionRow, variables: VariableRow[]) {
  const stops = variables.flatMap(({ lines }) => lines.map(({ line }) => line));
  const first = Math.max(
    1,
    stops.reduce((a, b) => Math.min(a, b), row.line || Infinity),
  );
  if (first === Infinity) return undefined;
  const length = Math.min(maxLines, stops.reduce((a, b) => Math.max(a, b), first) - first + 1);
  const request = {
    run: { run_id },
    path: row.file,
    first_line: first,
    line_count: length + maxLinesPastLastStop,
  };
  const lines = (await page.call("GetSource", request).catch(ignoreNotFound))?.lines;
  if (!lines?.length) return undefined;
  const indent = /^\s*/.exec(lines[0] ?? "")?.[0] ?? "";
  const closing = lines.findIndex(
    (text, index) => index >= length - 1 && text.startsWith(`${indent}}`),
  );
  return { first, lines: lines.slice(0, closing < 0 ? length : closing + 1) };
}

/** Returns undefined if that run and variant lack the function. */
export async function loadFunction(
  page: Page,
  run_id: string,
  variant: string,
  withSource: boolean,
) {
  const { filter, isExactMatch } = filterFor(page);
  const request = { run: { run_id, variant, with_other_runs: true }, page: { size: maxPage } };
  const [{ functions }, listed] = await Promise.all([
    page.call("ListFunctions", { ...request, filter }),
    page.call("ListVariables", { ...request, filter: { ...filter, with_lines: true } }),
  ]);
  const row = functions.find(isExactMatch);
  if (!row) return undefined;
  const loaded: FunctionDetail = { row, variables: listed.variables.filter(isExactMatch) };
  if (withSource) loaded.source = await loadSource(page, run_id, row, loaded.variables);
  return loaded;
}

/** Fetches which pass lost which lines in `variant`, if the run was asked to explain. */
export async function loadLosses(page: Page, run: Run, variant: string): Promise<Finding[]> {
  const audits = variantOf(run, variant)?.audits ?? [];
  if (!audits.some(({ name }) => name === "explain")) return [];
  const { filter, isExactMatch } = filterFor(page);
  const request = {
    run: variantSelector(run, variant),
    audit: "explain",
    filter,
    page: { size: maxPage },
  };
  return (await page.call("ListFindings", request)).findings.filter(isExactMatch);
}
