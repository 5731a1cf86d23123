// Where each variable of a function is on each line, in one variant or in two laid over each other.

import type { LineRow, VariableRow } from "../messages";
import { variableName } from "../wording";
import { align } from "./alignment";
import type { Loaded } from "./load";

/** By line. A line is absent where the variable is out of scope, or not yet assigned. */
export type Lane = Map<number, LineRow>;

export interface Track {
  name: string;
  head: Lane;
  base?: Lane;
}

/** A variable counts as available on a line only if it is at every stop there. */
export const isAvailable = (row: LineRow | undefined) => !!row && row.available_stops === row.stops;

export const isPatchy = (row: LineRow | undefined) =>
  Number(row?.available_stops) > 0 && !isAvailable(row);

/** In the order in which a line lists them. */
export const states = ["gained", "lost", "missing", "available"] as const;
export type State = (typeof states)[number];

export function stateOf({ head, base }: Track, line: number): State | undefined {
  const [before, after] = [base?.get(line), head.get(line)];
  if (!after) return undefined;
  if (isAvailable(after)) return before && !isAvailable(before) ? "gained" : "available";
  return isAvailable(before) ? "lost" : "missing";
}

export function describe(row: LineRow | undefined): string {
  if (!row) return "–";
  if (isPatchy(row)) return `${row.location}, at ${row.available_stops} of ${row.stops} stops`;
  return (
    (row.location || "optimized out") + (row.location_varies && row.location ? " and others" : "")
  );
}

/** `renumber` gives the line under which to show each line, if any. */
function lanesOf(
  { variables }: Loaded,
  renumber: (line: number) => number | undefined,
): Map<string, Lane> {
  const laneOf = ({ lines }: VariableRow): Lane =>
    new Map(
      lines.flatMap((row) => {
        const line = renumber(row.line);
        return line === undefined ? [] : [[line, row] as const];
      }),
    );
  const inOrder = [...variables].sort(
    (a, b) => Number(b.is_parameter) - Number(a.is_parameter) || a.line - b.line,
  );
  return new Map(inOrder.map((row) => [variableName(row), laneOf(row)]));
}

/** Names that are declared twice end in " #2". */
export const inSource = (name: string) => name.replace(/ #\d+$/, "");

/**
 * The lane of a variable that one side's debug info does not mention. It is missing wherever the
 * other side has it, unless that side's text does not mention it either.
 */
function unmentioned(name: string, side: Loaded, other: Lane | undefined): Lane {
  if (side.source && !side.source.lines.join(" ").split(/\W+/).includes(inSource(name)))
    return new Map();
  return new Map(
    [...(other ?? [])].map(([line, row]) => [line, { ...row, available_stops: "0", location: "" }]),
  );
}

/** A base without its text must be of the same commit. */
export function tracksOf(head: Loaded, base: Loaded | undefined): Track[] {
  const after = lanesOf(head, (line) => line);
  if (!base) return [...after].map(([name, lane]) => ({ name, head: lane }));
  const kept = base.source && head.source && align(base.source, head.source);
  const before = lanesOf(base, (line) => (kept ? kept.get(line) : line));
  return [...new Set([...after.keys(), ...before.keys()])].map((name) => ({
    name,
    head: after.get(name) ?? unmentioned(name, head, before.get(name)),
    base: before.get(name) ?? unmentioned(name, base, after.get(name)),
  }));
}

/** The lines on which a debugger stops with some variable in scope, in order. */
export function linesOf(tracks: Track[]): number[] {
  const all = tracks.flatMap(({ head }) => [...head.keys()]);
  return [...new Set(all)].sort((a, b) => a - b);
}
