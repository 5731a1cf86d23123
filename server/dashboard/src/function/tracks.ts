// A track holds one variable's location on each line of a function, in one variant or in two.

import type { LineRow, VariableRow } from "generated/messages";
import { variableName } from "../wording";
import { align } from "./alignment";
import type { FunctionDetail } from "./load";

/** One variant's rows by line. A line is absent if the variable is out of scope or unassigned. */
export type Lane = Map<number, LineRow>;

export interface Track {
  name: string;
  head: Lane;
  base?: Lane;
}

/** A variable counts as available on a line only if it is at every stop there. */
export const isAvailable = (row: LineRow | undefined) => !!row && row.available_stops === row.stops;

export const isIntermittent = (row: LineRow | undefined) =>
  Number(row?.available_stops) > 0 && !isAvailable(row);

/** A source line lists its variables in this order of their states. */
export const states = ["gained", "lost", "missing", "available"] as const;
export type State = (typeof states)[number];

export function stateOf({ head, base }: Track, line: number): State | undefined {
  const [before, after] = [base?.get(line), head.get(line)];
  if (!after) return undefined;
  if (isAvailable(after)) return before && !isAvailable(before) ? "gained" : "available";
  return isAvailable(before) ? "lost" : "missing";
}

export function locationText(row: LineRow | undefined): string {
  if (!row) return "–";
  if (isIntermittent(row))
    return `${row.location}, at ${row.available_stops} of ${row.stops} stops`;
  return (
    (row.location || "optimized out") + (row.location_varies && row.location ? " and others" : "")
  );
}

/** `renumber` gives the line under which to show each line, if any. */
function lanesOf(
  { variables }: FunctionDetail,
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
    (a, b) =>
      Number(b.is_parameter) - Number(a.is_parameter) ||
      a.line - b.line ||
      a.name.localeCompare(b.name) ||
      a.ordinal - b.ordinal,
  );
  return new Map(inOrder.map((row) => [variableName(row), laneOf(row)]));
}

/** Removes the suffix, such as " #2", that tells apart declarations of one name. */
export const sourceName = (name: string) => name.replace(/ #\d+$/, "");

/**
 * Makes the lane of a variable that one side's debug info does not mention. It is missing wherever
 * the other side has it, unless that side's text does not mention it either.
 */
function laneOfAbsentVariable(name: string, side: FunctionDetail, other: Lane | undefined): Lane {
  if (side.source && !side.source.lines.join(" ").split(/\W+/).includes(sourceName(name)))
    return new Map();
  return new Map(
    [...(other ?? [])].map(([line, row]) => [line, { ...row, available_stops: "0", location: "" }]),
  );
}

/** If `base` lacks its source text, it must be of the same commit as `head`. */
export function tracksOf(head: FunctionDetail, base: FunctionDetail | undefined): Track[] {
  const after = lanesOf(head, (line) => line);
  if (!base) return [...after].map(([name, lane]) => ({ name, head: lane }));
  const kept = base.source && head.source && align(base.source, head.source);
  const before = lanesOf(base, (line) => (kept ? kept.get(line) : line));
  return [...new Set([...after.keys(), ...before.keys()])].map((name) => ({
    name,
    head: after.get(name) ?? laneOfAbsentVariable(name, head, before.get(name)),
    base: before.get(name) ?? laneOfAbsentVariable(name, base, after.get(name)),
  }));
}

export const sortedLines = (lines: number[]) => [...new Set(lines)].sort((a, b) => a - b);

/** Returns the lines on which a debugger stops with some variable in scope, in order. */
export const linesOf = (tracks: Track[]) =>
  sortedLines(tracks.flatMap(({ head }) => [...head.keys()]));
