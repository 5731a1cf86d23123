// The measures of coverage, and the kinds of location. docs/reference/metrics.md defines them.

import type { Int64, Totals } from "./messages";
import { share } from "./wording";

type Field = Exclude<keyof Totals, "histogram">;

export interface Metric {
  id: string;
  title: string;
  meaning: string;
  of: (totals: Totals) => number;
}

function metric(id: string, title: string, part: Field, whole: Field, meaning: string): Metric {
  return { id, title, meaning, of: (totals) => share(totals[part], totals[whole]) };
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

export const metricNamed = (id: string) => metrics.find((known) => known.id === id) ?? bytes;

export const missingBytes = (totals: Totals) =>
  Number(totals.scope_bytes) - Number(totals.covered_bytes);

export interface Kind {
  /** Also a class, which sets --kind to its colour. */
  id: string;
  title: string;
  bytes: (totals: Totals) => Int64;
  /** Matches LineRow.location. */
  spelling: RegExp;
}

function kind(id: string, title: string, field: Field, spelling: RegExp): Kind {
  return { id, title, spelling, bytes: (totals) => totals[field] };
}

export const kinds = [
  kind("register", "register", "register_bytes", /./),
  kind("memory", "memory", "memory_bytes", /^(\[|memory)/),
  kind("computed", "computed", "computed_bytes", /^computed/),
  kind("constant", "constant", "constant_bytes", /^constant/),
  kind("entry", "entry value", "entry_value_bytes", /^entry value/),
  kind("unresolved", "unresolved entry value", "unresolved_entry_value_bytes", /^unresolved/),
  kind("partial", "partial", "partial_bytes", /^partial/),
];

/** Whatever is spelled like no other kind names a register. */
export function kindOf(location: string): string {
  return kinds.filter((known) => known.spelling.test(location)).pop()?.id ?? "nowhere";
}

/** The variants that change debug info only, from the least tracking to the most. */
export const ladder = ["off", "propagate", "copies", "backup-local", "backup", "stock", "best"];

export function inLadderOrder<Item>(items: Item[], name: (item: Item) => string): Item[] {
  const rank = (item: Item) => [...ladder, name(item)].indexOf(name(item));
  return [...items].sort((a, b) => rank(a) - rank(b));
}

/** A variant keeps its colour in every chart. `others` are the variants beside it. */
export function variantColour(name: string, others: string[]): string {
  if (ladder.includes(name)) return `--${name}`;
  return `--extra-${others.filter((other) => !ladder.includes(other)).indexOf(name) % 4}`;
}
