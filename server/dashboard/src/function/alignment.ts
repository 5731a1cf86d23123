// Matches a function's lines at two commits by their longest common subsequence, as diff does.

import type { Source } from "./source";

/** Maps the base's line numbers to the head's. Edited lines pair up where as many stand in their place, as in the gate. */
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
  let [unpairedB, unpairedA] = [0, 0];
  const pairUpTo = (b: number, a: number) => {
    if (b - unpairedB === a - unpairedA)
      while (unpairedB < b) kept.set(base.first + unpairedB++, head.first + unpairedA++);
    [unpairedB, unpairedA] = [b + 1, a + 1];
  };
  for (let b = 0, a = 0; b < before.length && a < after.length; ) {
    if (before[b] === after[a]) {
      pairUpTo(b, a);
      kept.set(base.first + b++, head.first + a++);
    } else if (from(b + 1, a) >= from(b, a + 1)) b++;
    else a++;
  }
  pairUpTo(before.length, after.length);
  return kept;
}
