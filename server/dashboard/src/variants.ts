// The order and colours of variants. The ladder is the built-in variants that change only debug
// info, from the least tracking to the most.

import type { Run, Totals, VariantResult } from "generated/messages";
import {
  backupVariant,
  buildVariant,
  bestVariant,
  ladder,
  noBackupVariant,
  stockVariant,
} from "generated/variants";
import type { Metric } from "./metrics";
import { share, signed } from "./wording";

/** Variants outside the ladder come last. */
export function inLadderOrder(names: string[]): string[] {
  const rank = (name: string) => [...ladder, name].indexOf(name);
  return [...names].sort((a, b) => rank(a) - rank(b));
}

export const variantOf = (run: Run | undefined, name: string) =>
  run?.variants.find((variant) => variant.name === name);

export const variantNames = (run: Run | undefined) =>
  inLadderOrder(run?.variants.map(({ name }) => name) ?? []);

export const sortedVariants = (run: Run) =>
  variantNames(run).flatMap((name) => variantOf(run, name) ?? []);

/** A variant that theme.css has no colour for takes a spare one, by its place among `others`. */
export function variantColour(name: string, others: string[]): string {
  const theme = getComputedStyle(document.documentElement);
  const usesSpare = (variant: string) => !theme.getPropertyValue(`--variant-${variant}`);
  if (!usesSpare(name)) return `--variant-${name}`;
  return `--spare-${others.filter(usesSpare).indexOf(name) % 4}`;
}

/** The pairs of variants whose difference the dashboard reports as a gain. */
export const gainPairs = [
  { id: "backup", title: "Backup gain", from: noBackupVariant, to: backupVariant },
  { id: "best", title: `Best over ${stockVariant}`, from: stockVariant, to: bestVariant },
];
export type GainPair = (typeof gainPairs)[number];

/** Returns the gain in percentage points, or NaN if either side was not measured. */
export const gainOf = (metric: Metric, from?: { totals?: Totals }, to?: { totals?: Totals }) =>
  metric.of(to?.totals) - metric.of(from?.totals);

/** Says how much more code `to` has than `from`, as in ", +7.2%". */
export function codeGrowth(from: VariantResult | undefined, to: VariantResult | undefined): string {
  const bytes = (variant?: VariantResult) => Number(variant?.sizes?.code_bytes ?? NaN);
  const added = share(bytes(to) - bytes(from), bytes(from));
  return Number.isNaN(added) ? "" : `, ${signed(added, 1)}%`;
}

/** Returns the variant that the gate and the badge go by: the build's own, where it has variables. */
export const shippedVariant = (run?: Run) =>
  Number(variantOf(run, buildVariant)?.totals?.variables) > 0 ? buildVariant : stockVariant;
