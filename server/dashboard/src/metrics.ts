// The measures of coverage, and the kinds of location. docs/reference/metrics.md defines them.

import type { Count, Int64, Totals } from "generated/messages";
import { share } from "./wording";

/** The fields of Totals that hold one count. */
type Field = {
  [Name in keyof Totals]-?: Required<Totals>[Name] extends Int64 ? Name : never;
}[keyof Totals];

export interface Metric {
  id: string;
  title: string;
  meaning: string;
  /** Returns a percentage, or NaN if nothing was measured. */
  of: (totals?: Totals) => number;
}

function metric(id: string, title: string, part: Field, whole: Field, meaning: string): Metric {
  return { id, title, meaning, of: (totals) => share(totals?.[part], totals?.[whole]) };
}

export const bytes = metric(
  "bytes",
  "Byte coverage",
  "covered_bytes",
  "scope_bytes",
  "Bytes of a variable's scope in which it has a location",
);
export const lines = metric(
  "lines",
  "Line coverage",
  "available_lines",
  "scope_lines",
  "Lines on which an assigned variable can be printed",
);
export const metrics = [
  bytes,
  metric(
    "available",
    "Available",
    "available_bytes",
    "scope_bytes",
    "Bytes in which a debugger would print the whole value",
  ),
  metric(
    "backtrace",
    "Backtrace",
    "available_calls",
    "scope_calls",
    "Calls during which the variable can be printed, as in a core dump",
  ),
  lines,
];

/** Unlike the others, this is better when it is lower. */
export const misleading = metric(
  "misleading",
  "Misleading",
  "misleading_calls",
  "scope_calls",
  "Calls during which a debugger prints an overwritten register as the variable",
);
export const allMetrics = [...metrics, misleading];

export const metricNamed = (id: string, among = metrics) =>
  among.find((known) => known.id === id) ?? bytes;

/** Returns a count of an audit or a finding. */
export const countOf = ({ counts }: { counts: Count[] }, name: string, otherwise = 0) =>
  Number(counts.find((known) => known.name === name)?.value ?? otherwise);

export const missingBytes = (totals?: Totals) =>
  Number(totals?.scope_bytes) - Number(totals?.covered_bytes);

/** `id` names the kind's colour in theme.css, and `spelling` matches LineRow.location. */
function kind(id: string, title: string, field: Field, spelling: RegExp, meaning: string) {
  return { id, title, field, spelling, meaning };
}

export const kinds = [
  kind("register", "register", "register_bytes", /./, "The value is in a register"),
  kind(
    "memory",
    "memory",
    "memory_bytes",
    /^(\[|memory)/,
    "It is at an address, such as a stack slot",
  ),
  kind(
    "computed",
    "computed",
    "computed_bytes",
    /^computed/,
    "A debugger computes it from registers or memory",
  ),
  kind("constant", "constant", "constant_bytes", /^constant/, "It stands in the debug info"),
  kind(
    "entry",
    "entry value",
    "entry_value_bytes",
    /^entry value/,
    "It is computed from an argument that a caller describes",
  ),
  kind(
    "unresolved",
    "unresolved entry value",
    "unresolved_entry_value_bytes",
    /^unresolved/,
    "The same, but no known caller describes it, so it cannot be printed",
  ),
  kind(
    "partial",
    "partial",
    "partial_bytes",
    /^(partial|rejected)/,
    "Some of it has no location, or one that gdb rejects",
  ),
];

/** A location that matches no other kind is the name of a register. */
export function kindOf(location: string): string {
  return kinds.filter((known) => known.spelling.test(location)).pop()?.id ?? "nowhere";
}
