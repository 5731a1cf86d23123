// The losses and gains of a comparison, by variable and by function.

import type {
  CompareResponse,
  Comparison,
  FunctionChange,
  Score,
  VariableChange,
} from "generated/messages";
import type { Request } from "./api";
import { changeColumn, declaredColumn } from "./columns";
import { type Child, h } from "./dom";
import type { Page, Parameters } from "./page";
import { table } from "./table";
import { bar, codeLink, functionHref, runParameters, sourcePosition } from "./widgets";
import { enumName, percent, share, variableName } from "./wording";

/** A response in which both runs and their comparison are known to be present. */
export type ComparedRuns = Required<CompareResponse>;

/** Unless `request` says otherwise, this asks for as many changes as the server lists. */
export async function compareRuns(page: Page, request: Request): Promise<ComparedRuns> {
  const response = await page.call("Compare", { max_changes: 1000, ...request });
  const { base, head, comparison } = response;
  if (!base || !head || !comparison) throw new Error("the server sent no comparison");
  return { ...response, base, head, comparison };
}

type Change = Pick<Comparison, "base" | "head" | "shift">;

export const scoreOf = (score?: Score) => share(score?.covered, score?.total);
export const unitOf = (comparison: Comparison) =>
  comparison.basis === "BASIS_LINES" ? "line" : "byte";

/** Returns the net gain in bytes or lines. What only came or went with code does not count. */
const netGain = ({ shift }: Change) => Number(shift?.gained) - Number(shift?.lost);

/** Returns the net gain in percentage points, which is the figure that the gate judges. */
export const pointsOf = (change: Change) => share(netGain(change), change.shift?.total);

/** Returns the URL parameters that show a function with the two sides overlaid. */
function overlayParameters({ base, head, base_variant, head_variant }: ComparedRuns): Parameters {
  return {
    ...runParameters(head),
    variant: head_variant,
    base_variant,
    base_run: base.id === head.id ? undefined : base.id,
  };
}

export function variableLink(response: ComparedRuns, { variable }: VariableChange): Child {
  if (!variable) return false;
  const name = variableName(variable);
  return codeLink(functionHref(variable, { ...overlayParameters(response), variable: name }), name);
}

function changeBar({ base, head }: Change): Child {
  const [before, after] = [scoreOf(base), scoreOf(head)];
  const title = `${percent(before)} → ${percent(after)}`;
  const segments = [
    { colour: "--unchanged", title, percent: Math.min(before, after) },
    { colour: after > before ? "--gain" : "--loss", title, percent: Math.abs(after - before) },
  ];
  return h("span", { class: "labelled" }, bar(segments), h("span", {}, title));
}

type Side = "losses" | "gains";

export function variableChanges(page: Page, response: ComparedRuns, side: Side): HTMLElement {
  const { comparison } = response;
  return table<VariableChange>(page, {
    name: `variable ${side}`,
    rows: comparison[side],
    total: comparison[side === "losses" ? "loss_count" : "gain_count"],
    shown: 10,
    columns: [
      {
        title: "Variable",
        value: (row) => row.variable?.name ?? "",
        cell: (row) => variableLink(response, row),
      },
      { title: "Function", class: "mono name", value: (row) => row.variable?.function ?? "" },
      { ...declaredColumn, value: (row) => sourcePosition(row.variable) },
      changeColumn(unitOf(comparison) === "line" ? "Lines" : "Bytes", netGain, 0),
      { title: "Coverage", class: "bars wide", cell: changeBar },
      { title: "Cause", class: "muted", value: (row) => enumName(row.cause) },
    ],
  });
}

export function functionChanges(page: Page, response: ComparedRuns, side: Side): HTMLElement {
  const { comparison } = response;
  const unit = `${unitOf(comparison)}s`;
  return table<FunctionChange>(page, {
    name: `function ${side}`,
    rows: comparison[`function_${side}`],
    total: comparison[side === "losses" ? "function_loss_count" : "function_gain_count"],
    shown: 10,
    columns: [
      {
        title: "Function",
        value: (row) => row.function,
        cell: (row) => codeLink(functionHref(row, overlayParameters(response)), row.function),
      },
      declaredColumn,
      changeColumn(`Gained ${unit}`, (row: Change) => Number(row.shift?.gained), 0),
      changeColumn(`Lost ${unit}`, (row: Change) => -Number(row.shift?.lost), 0),
      changeColumn("Points", pointsOf),
      { title: "Coverage", class: "bars wide", cell: changeBar },
    ],
  });
}
