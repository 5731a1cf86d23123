// Formats numbers, names and errors for display.

import type { Int64, VariableRow } from "generated/messages";

const grouped = new Intl.NumberFormat("en-US");

export const count = (value: Int64 | number) => grouped.format(Number(value));

export function counted(value: Int64 | number, noun: string): string {
  return `${count(value)} ${noun}${Number(value) === 1 ? "" : "s"}`;
}

/** Returns a percentage, or NaN where there is nothing to measure, so that it never reads as 0%. */
export function share(part?: Int64 | number, whole?: Int64 | number): number {
  return Number(whole) === 0 ? NaN : (100 * Number(part)) / Number(whole);
}

/** Rounding never turns almost all into 100%, nor almost none into 0%. */
export function percent(value: number): string {
  if (Number.isNaN(value)) return "–";
  const inside = value > 0 && value < 100;
  return `${(inside ? Math.min(Math.max(value, 0.1), 99.9) : value).toFixed(1)}%`;
}

export function signed(value: number, digits = 2): string {
  if (!Number.isFinite(value)) return "–";
  const size = Math.abs(value);
  const text = digits === 0 ? count(size) : size.toFixed(size && size < 0.005 ? 4 : digits);
  return (value > 0 ? "+" : value < 0 ? "−" : "") + text;
}

export const shortCommit = (commit: string) =>
  /^[0-9a-f]{40,}$/.test(commit) ? commit.slice(0, 8) : commit;

export function dateTime(seconds: Int64): string {
  if (Number(seconds) === 0) return "";
  return new Date(Number(seconds) * 1000).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
}

export function variableName(row: Pick<VariableRow, "name" | "ordinal">): string {
  return (row.name || "(unnamed)") + (row.ordinal ? ` #${row.ordinal + 1}` : "");
}

/** Turns "CAUSE_SCOPE_GREW" into "scope grew". */
export const enumName = (name: string) => name.split("_").slice(1).join(" ").toLowerCase();

export const capitalized = (text: string) => text.charAt(0).toUpperCase() + text.slice(1);

export const errorText = (error: unknown) =>
  capitalized(error instanceof Error ? error.message : String(error));

const longestName = 160;

/** Folds the innermost template arguments of a long C++ name, since its ends tell it from others. */
export function shortName(name: string): string {
  let short =
    name.length <= longestName
      ? name
      : name.replace(
          /std::(__cxx11::|__1::)?basic_string<char, std::char_traits<char>, std::allocator<char> ?>/g,
          "std::string",
        );
  for (let before = ""; short.length > longestName && short !== before; ) {
    before = short;
    short = short.replace(/<[^<>]{12,}>/g, "‹…›");
  }
  return short;
}

/** Returns a C++ function's own name before its scope, for a label that may be cut at its end. */
export function ownNameFirst(name: string): string {
  const [, scope = "", own = name] =
    /^([^(]*)::([^:(]+\(.*)$/.exec(shortName(name).replace("(anonymous namespace)::", "")) ?? [];
  return scope ? `${own.replace(/\(.*/, "")} in ${scope}` : own;
}
