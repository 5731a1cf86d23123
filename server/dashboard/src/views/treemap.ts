// Draws a squarified treemap (Bruls, Huizing and van Wijk): each box's area is in proportion to its
// weight, and its shape is kept near to square.

import { h } from "../dom";

export interface Box {
  title: string;
  /** A form of the title whose start says most, since a box cuts it. */
  label: string;
  detail: string;
  href: string;
  weight: number;
  /** The percentage that is covered. The lower it is, the redder the box. */
  coverage: number;
}

interface Area {
  x: number;
  y: number;
  width: number;
  height: number;
}

const sum = (boxes: Box[]) => boxes.reduce((total, box) => total + box.weight, 0);

/** `boxes` are heaviest first. Each round lays a strip along the shorter side of what is free. */
function layOut(boxes: Box[], free: Area): [Box, Area][] {
  if (boxes.length === 0) return [];
  const upright = free.width >= free.height;
  const [side, depth] = upright ? [free.height, free.width] : [free.width, free.height];
  const thickness = (strip: Box[]) => (depth * sum(strip)) / sum(boxes);
  const worstRatio = (strip: Box[]) =>
    Math.max(
      ...strip.map((box) =>
        Math.abs(Math.log((side * box.weight) / sum(strip) / thickness(strip))),
      ),
    );
  let taken = 1;
  while (
    taken < boxes.length &&
    worstRatio(boxes.slice(0, taken + 1)) <= worstRatio(boxes.slice(0, taken))
  )
    taken++;

  const strip = boxes.slice(0, taken);
  const thick = thickness(strip);
  const placed = strip.map((box, index): [Box, Area] => {
    const offset = (side * sum(strip.slice(0, index))) / sum(strip);
    const length = (side * box.weight) / sum(strip);
    return upright
      ? [box, { x: free.x, y: free.y + offset, width: thick, height: length }]
      : [box, { x: free.x + offset, y: free.y, width: length, height: thick }];
  });
  const rest = upright
    ? { ...free, x: free.x + thick, width: free.width - thick }
    : { ...free, y: free.y + thick, height: free.height - thick };
  return [...placed, ...layOut(boxes.slice(taken), rest)];
}

/** The table below has the same links, so the keyboard skips the treemap. */
export function treemap(boxes: Box[]): HTMLElement {
  // Labels are wide, so the boxes are laid out as squares and then stretched.
  const width = innerWidth < 700 ? 60 : 130;
  const placed = layOut(
    boxes.filter((box) => box.weight > 0),
    { x: 0, y: 0, width, height: 100 },
  );
  return h(
    "div",
    { class: "treemap", "aria-hidden": true },
    placed.map(([{ title, label, detail, href, coverage }, area]) => {
      const style =
        `left: ${(100 * area.x) / width}%; width: ${(100 * area.width) / width}%;` +
        `top: ${area.y}%; height: ${area.height}%; --missing-share: ${100 - coverage}%`;
      return h(
        "a",
        { href, style, tabindex: -1, title: `${title}\n${detail}` },
        h("b", {}, label),
        h("span", {}, detail),
      );
    }),
  );
}
