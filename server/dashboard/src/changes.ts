// The losses and gains of a comparison, by variable and by function. Every figure here comes from
// the `shift`, which is what the gate judges.

import type {
  CompareResponse,
  Comparison,
  FunctionChange,
  VariableChange,
} from "generated/messages";
import type { Request } from "./api";
import { changeColumn, declaredColumn } from "./columns";
import { type Child, h } from "./dom";
import type { Page, Parameters } from "./page";
import { type Fetch, listing } from "./table";
import { bar, codeLink, functionHref, runParameters, sourcePosition } from "./widgets";
import { capitalized, enumName, percent, share, variableName } from "./wording";

/** A response in which both runs and their comparison are known to be present. */
export type ComparedRuns = Required<CompareResponse> & { request: Request };

/** The most changes that the server lists at once. */
const maxChanges = 1000;

/** A variable in which only the scope changed has neither lost nor gained, and is left out. */
export async function compareRuns(page: Page, request: Request): Promise<ComparedRuns> {
  const response = await page.call("Compare", {
    max_changes: 10,
    without_scope_changes: true,
    ...request,
  });
  const { base, head, comparison } = response;
  if (!base || !head || !comparison) throw new Error("the server sent no comparison");
  return { ...response, base, head, comparison, request };
}

type Change = Pick<Comparison, "shift">;

/** Returns the base's and the head's coverage of what both have. They differ by `pointsOf`. */
export const scoresOf = ({ shift }: Change): [number, number] => [
  share(Number(shift?.kept) + Number(shift?.lost), shift?.total),
  share(Number(shift?.kept) + Number(shift?.gained), shift?.total),
];

export const unitOf = ({ basis }: Comparison) =>
  basis === "BASIS_LINES" ? "line" : basis === "BASIS_CALLS" ? "call" : "byte";

/** Returns the net gain in bytes or lines. What only came or went with code does not count. */
const netGain = ({ shift }: Change) => Number(shift?.gained) - Number(shift?.lost);

/** Returns the net gain in percentage points. */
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

function changeBar(change: Change): Child {
  const [before, after] = scoresOf(change);
  const title = `${percent(before)} → ${percent(after)}`;
  const segments = [
    { colour: "--unchanged", title, percent: Math.min(before, after) },
    { colour: after > before ? "--gain" : "--loss", title, percent: Math.abs(after - before) },
  ];
  return h("span", { class: "labelled" }, bar(segments), h("span", {}, title));
}

const coverageColumn = {
  title: "Coverage",
  meaning: "In the base and in the head, of the code that both have",
  class: "bars wide",
  cell: changeBar,
};

type Side = "losses" | "gains";

/** `first` answers what it can, so that a page of four tables costs few comparisons. */
function fetcher<Row>(
  page: Page,
  first: ComparedRuns,
  pick: (from: Comparison) => [Row[], string],
): Fetch<Row> {
  return async (query, { size, token }) => {
    const skipped = Number(token);
    const isFirst = !query.search && !query.sort && !token && size === 10;
    const request = {
      ...first.request,
      query,
      skip_changes: skipped,
      max_changes: Math.min(size, maxChanges),
    };
    const [rows, total] = pick((isFirst ? first : await compareRuns(page, request)).comparison);
    const end = skipped + rows.length;
    return { rows, total, next: end < Number(total) ? String(end) : "" };
  };
}

export function variableChanges(page: Page, response: ComparedRuns, side: Side): HTMLElement {
  const units = capitalized(`${unitOf(response.comparison)}s`);
  const lowestFirst = side === "losses";
  return listing<VariableChange>(
    page,
    {
      name: `variable ${side}`,
      shown: 10,
      columns: [
        { title: "Variable", key: "name", cell: (row) => variableLink(response, row) },
        {
          title: "Function",
          key: "function",
          cell: ({ variable }) =>
            variable &&
            codeLink(functionHref(variable, overlayParameters(response)), variable.function),
        },
        { ...declaredColumn, value: (row) => sourcePosition(row.variable) },
        { ...changeColumn(units, netGain, 0), key: "change", lowestFirst },
        coverageColumn,
        { title: "Cause", key: "cause", class: "muted", value: (row) => enumName(row.cause) },
      ],
    },
    fetcher(page, response, (from) => [
      from[side],
      lowestFirst ? from.loss_count : from.gain_count,
    ]),
  );
}

export function functionChanges(page: Page, response: ComparedRuns, side: Side): HTMLElement {
  const unit = `${unitOf(response.comparison)}s`;
  const lowestFirst = side === "losses";
  return listing<FunctionChange>(
    page,
    {
      name: `function ${side}`,
      shown: 10,
      sort: lowestFirst ? "Points" : undefined,
      columns: [
        {
          title: "Function",
          key: "function",
          cell: (row) => codeLink(functionHref(row, overlayParameters(response)), row.function),
        },
        declaredColumn,
        {
          ...changeColumn(`Gained ${unit}`, (row: Change) => Number(row.shift?.gained), 0),
          key: "gained",
        },
        {
          ...changeColumn(`Lost ${unit}`, (row: Change) => -Number(row.shift?.lost), 0),
          key: "lost",
        },
        { ...changeColumn("Points", pointsOf), key: "points", lowestFirst },
        coverageColumn,
      ],
    },
    fetcher(page, response, (from) => [
      from[`function_${side}`],
      lowestFirst ? from.function_loss_count : from.function_gain_count,
    ]),
  );
}
