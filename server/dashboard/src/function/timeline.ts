// Draws each variable's locations along the function, coloured by kind. With two variants the base
// is a thin lane above the head, and a line under both marks where they differ.

import { button, h } from "../dom";
import { kindOf } from "../metrics";
import { change } from "../widgets";
import {
  isAvailable,
  isIntermittent,
  type Lane,
  locationText,
  stateOf,
  type Track,
} from "./tracks";

/** The labels of the two sides. That of the base is empty if there is no base. */
export interface SideNames {
  head: string;
  base: string;
}

/** Cuts `lines` into stretches of equal key, and draws those that have one. */
function stretches(
  lines: number[],
  keyOf: (line: number) => string | undefined,
  draw: (first: number, last: number) => HTMLElement,
): HTMLElement[] {
  const keys = lines.map(keyOf);
  const drawn = [];
  for (let start = 0, end = 1; start < lines.length; start = end++) {
    while (end < lines.length && keys[end] === keys[start]) end++;
    if (keys[start] === undefined) continue;
    const element = draw(lines[start] ?? 0, lines[end - 1] ?? 0);
    element.style.left = `${(100 * start) / lines.length}%`;
    element.style.width = `${(100 * (end - start)) / lines.length}%`;
    drawn.push(element);
  }
  return drawn;
}

function laneOf(lane: Lane, lines: number[], variant: string, role: string): HTMLElement {
  const keyOf = (line: number) => {
    const row = lane.get(line);
    return row && `${row.location} ${String(isAvailable(row))}`;
  };
  const draw = (first: number, last: number) => {
    const row = lane.get(first);
    const location = row?.location ?? "";
    const span = first === last ? `line ${first}` : `lines ${first}–${last}`;
    const attributes = {
      class: `kind-${kindOf(location)} ${isIntermittent(row) ? "intermittent" : ""}`,
      title: `${variant}, ${span}: ${locationText(row)}`,
    };
    return h("span", attributes, h("span", {}, location));
  };
  return h("div", { class: `lane ${role}` }, stretches(lines, keyOf, draw));
}

function differences(track: Track, lines: number[]): HTMLElement {
  const keyOf = (line: number) =>
    ["gained", "lost"].find((state) => state === stateOf(track, line));
  return h(
    "div",
    { class: "lane differences" },
    stretches(lines, keyOf, (first) => h("span", { class: keyOf(first) })),
  );
}

const availableLines = (lane: Lane) => [...lane.values()].filter(isAvailable).length;

export function timeline(
  tracks: Track[],
  lines: number[],
  names: SideNames,
  pick: (choice: { line?: number; variable?: string }) => void,
) {
  const every = Math.ceil(lines.length / (innerWidth < 700 ? 4 : 20));
  const ticks = lines.map(
    (line, index) =>
      index % every === 0 &&
      index + every / 2 <= lines.length &&
      h("span", { style: `left: ${(100 * index) / lines.length}%` }, String(line)),
  );
  const buttons = new Map<string, HTMLElement>();
  const rows = tracks
    .filter(({ head }) => head.size > 0)
    .map((track) => {
      const { name, head, base } = track;
      const toggle = button(
        name,
        () => pick({ variable: toggle.ariaPressed === "true" ? "" : name }),
        { title: name },
      );
      buttons.set(name, toggle);
      const lanes = h(
        "div",
        { class: "lanes", "aria-hidden": true },
        base && laneOf(base, lines, names.base, "base"),
        laneOf(head, lines, names.head, "head"),
        base && differences(track, lines),
      );
      lanes.addEventListener("click", ({ clientX }) => {
        const { left, width } = lanes.getBoundingClientRect();
        pick({ line: lines[Math.floor(((clientX - left) / width) * lines.length)] });
      });
      const linesIn = (state: string) =>
        lines.filter((line) => stateOf(track, line) === state).length;
      const gain = linesIn("gained") - linesIn("lost");
      const score = h(
        "span",
        { class: "score" },
        gain !== 0 && change(gain, 0),
        ` ${availableLines(head)}/${head.size}`,
      );
      return h("div", { class: "track" }, toggle, lanes, score);
    });
  const axis = h(
    "div",
    { class: "track axis" },
    h("span", {}, "line"),
    h("div", { class: "lanes" }, ticks),
    h("span", { class: "score" }, "lines"),
  );
  const element = h(
    "div",
    { class: "timeline", style: `--step: ${100 / lines.length}%` },
    axis,
    rows,
  );
  return {
    element,
    show(line: number, variable: string) {
      element.style.setProperty("--cursor", String(lines.indexOf(line)));
      for (const [name, toggle] of buttons) toggle.ariaPressed = String(name === variable);
      // The variable that a link chose may lie below the rows that fit.
      requestAnimationFrame(() => {
        const top = buttons.get(variable)?.offsetTop ?? 0;
        if (top + axis.offsetHeight > element.scrollTop + element.clientHeight)
          element.scrollTop = top - element.clientHeight / 2;
      });
    },
  };
}
