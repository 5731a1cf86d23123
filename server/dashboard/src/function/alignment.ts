// Matches a function's lines at two commits by their longest common subsequence, as diff does.

import type { Source } from "./source";

/** Maps the base's line numbers to the head's. A line that was edited or removed is absent. */
export function align(base: Source, head: Source): Map<number, number> {
  const trimmed = ({ lines }: Source) => lines.map((text) => text.trim());
  const [before, after] = [trimmed(base), trimmed(head)];
  // For each pair of positions, this counts the lines that the two sides share from there on.
  const common = new Uint16Array((before.length + 1) * (after.length + 1));
  const cell = (b: number, a: number) => b * (after.length + 1) + a;
  const from = (b: number, a: number) => common[cell(b, a)] ?? 0;
  for (let b = before.length - 1; b >= 0; b--)
    for (let a = after.length - 1; a >= 0; a--)
      common[cell(b, a)] =
        before[b] === after[a] ? from(b + 1, a + 1) + 1 : Math.max(from(b + 1, a), from(b, a + 1));

  const kept = new Map<number, number>();
  for (let b = 0, a = 0; b < before.length && a < after.length; ) {
    if (before[b] === after[a]) kept.set(base.first + b++, head.first + a++);
    else if (from(b + 1, a) >= from(b, a + 1)) b++;
    else a++;
  }
  return kept;
}
