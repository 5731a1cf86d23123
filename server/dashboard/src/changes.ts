// The losses and gains of a comparison, by variable and by function.

import { changeColumn } from "./columns";
import { type Child, h } from "./dom";
import type {
  Change,
  CompareResponse,
  Comparison,
  FunctionChange,
  Score,
  VariableChange,
} from "./messages";
import type { Page, Parameters } from "./page";
import { table } from "./table";
import { bar, codeLink, functionHref, place, runParameters } from "./widgets";
import { enumName, percent, share, variableName } from "./wording";

/** The most changes that the server lists. */
export const maxChanges = 1000;

export const scoreOf = (score: Score) => share(score.covered, score.total);
export const unitOf = (comparison: Comparison) =>
  comparison.basis === "BASIS_LINES" ? "line" : "byte";

/** In bytes or lines; negative for a loss. What only came or went with code does not count. */
const sizeOf = ({ shift }: Change) => Number(shift.gained) - Number(shift.lost);

/** What the gate looks at. */
export const pointsOf = (change: Change) => share(sizeOf(change), change.shift.total);

/** Opens a function with the two sides overlaid. */
function overlayOf({ base, head, base_variant, head_variant }: CompareResponse): Parameters {
  return {
    ...runParameters(head),
    variant: head_variant,
    base_variant,
    base_run: base.id === head.id ? undefined : base.id,
  };
}

export function variableLink(response: CompareResponse, { variable }: VariableChange): HTMLElement {
  const name = variableName(variable);
  return codeLink(functionHref(variable, { ...overlayOf(response), variable: name }), name);
}

function changeBar({ base, head }: Change): Child {
  const [before, after] = [scoreOf(base), scoreOf(head)];
  const title = `${percent(before)} → ${percent(after)}`;
  const segments = [
    { colour: "--kept", title, percent: Math.min(before, after) },
    { colour: after > before ? "--gain" : "--loss", title, percent: Math.abs(after - before) },
  ];
  return h("span", { class: "labelled" }, bar(segments), h("span", {}, title));
}

type Side = "losses" | "gains";

export function variableChanges(page: Page, response: CompareResponse, side: Side): HTMLElement {
  const { comparison } = response;
  return table<VariableChange>(page, {
    name: `variable ${side}`,
    rows: comparison[side],
    total: Number(comparison[side === "losses" ? "loss_count" : "gain_count"]),
    shown: 10,
    columns: [
      {
        title: "Variable",
        value: (row) => row.variable.name,
        cell: (row) => variableLink(response, row),
      },
      { title: "Function", class: "mono name", value: (row) => row.variable.function },
      { title: "Declared", class: "muted name optional", value: (row) => place(row.variable) },
      changeColumn(unitOf(comparison) === "line" ? "Lines" : "Bytes", sizeOf, 0),
      { title: "Coverage", class: "bars wide", cell: changeBar },
      { title: "Cause", class: "muted", value: (row) => enumName(row.cause) },
    ],
  });
}

export function functionChanges(page: Page, response: CompareResponse, side: Side): HTMLElement {
  const { comparison } = response;
  const losing = side === "losses";
  const unit = `${unitOf(comparison)}s`;
  return table<FunctionChange>(page, {
    name: `function ${side}`,
    rows: comparison[losing ? "function_losses" : "function_gains"],
    total: Number(comparison[losing ? "function_loss_count" : "function_gain_count"]),
    shown: 10,
    columns: [
      {
        title: "Function",
        value: (row) => row.function,
        cell: (row) => codeLink(functionHref(row, overlayOf(response)), row.function),
      },
      { title: "Declared", class: "muted name optional", value: place },
      changeColumn(`Gained ${unit}`, (row: Change) => Number(row.shift.gained), 0),
      changeColumn(`Lost ${unit}`, (row: Change) => -Number(row.shift.lost), 0),
      changeColumn("Points", pointsOf),
      { title: "Coverage", class: "bars wide", cell: changeBar },
    ],
  });
}
