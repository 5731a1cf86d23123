// Fetches one function of one run and variant: its variables line by line, and its text.

import { literally, maxPage, unlessMissing } from "../api";
import type { Finding, FunctionRow, Run, VariableRow } from "../messages";
import type { Page } from "../page";
import type { Source } from "./source";

export interface Loaded {
  row: FunctionRow;
  variables: VariableRow[];
  source?: Source;
}

/** #line directives can put a function's lines far apart. */
const maxLines = 5000;
/** How far past the last stop the closing brace is looked for. */
const maxTail = 12;

function filterFor(page: Page) {
  const [file, name] = [page.get("file"), page.get("function")];
  return {
    filter: { path: literally(file), function: literally(name) },
    // A pattern also matches overloads, and the files below a folder.
    isOurs: (row: { file: string; linkage_name: string }) =>
      row.file === file && row.linkage_name === name,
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
    line_count: length + maxTail,
  };
  const lines = (await page.call("GetSource", request).catch(unlessMissing))?.lines;
  if (!lines?.length) return undefined;
  const indent = /^\s*/.exec(lines[0] ?? "")?.[0] ?? "";
  const closing = lines.findIndex(
    (text, index) => index >= length - 1 && text.startsWith(`${indent}}`),
  );
  return { first, lines: lines.slice(0, closing < 0 ? length : closing + 1) };
}

/** Undefined if that run and variant lack the function. */
export async function loadFunction(
  page: Page,
  run_id: string,
  variant: string,
  withSource: boolean,
) {
  const { filter, isOurs } = filterFor(page);
  const request = { run: { run_id, variant }, page: { size: maxPage } };
  const [{ functions }, listed] = await Promise.all([
    page.call("ListFunctions", { ...request, filter }),
    page.call("ListVariables", { ...request, filter: { ...filter, with_lines: true } }),
  ]);
  const row = functions.find(isOurs);
  if (!row) return undefined;
  const loaded: Loaded = { row, variables: listed.variables.filter(isOurs) };
  if (withSource) loaded.source = await loadSource(page, run_id, row, loaded.variables);
  return loaded;
}

/** Which pass lost which lines in `variant`, if the run was asked to explain. */
export async function loadLosses(page: Page, run: Run, variant: string): Promise<Finding[]> {
  const audits = run.variants.find(({ name }) => name === variant)?.audits ?? [];
  if (!audits.some(({ name }) => name === "explain")) return [];
  const { filter, isOurs } = filterFor(page);
  const request = {
    run: { run_id: run.id, variant },
    audit: "explain",
    filter,
    page: { size: maxPage },
  };
  return (await page.call("ListFindings", request)).findings.filter(isOurs);
}
