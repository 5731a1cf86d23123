// Shows the function's text, each line with the variables that a debugger could print there.

import { type Child, fill, h } from "../dom";
import { kindOf } from "../metrics";
import { muted } from "../widgets";
import { highlight } from "./syntax";
import {
  isAvailable,
  locationText,
  sortedLines,
  sourceName,
  stateOf,
  states,
  type Track,
} from "./tracks";

export interface Source {
  first: number;
  lines: string[];
}

/** A line lists at most this many variables. The panel beside the source has them all. */
const maxChips = 10;

function chip(track: Track, line: number, text: string): HTMLElement {
  const [row, state] = [track.head.get(line), stateOf(track, line)];
  const kind = kindOf(row?.location ?? "");
  return h(
    "span",
    {
      class: `chip ${state ?? ""} kind-${kind}`,
      title: `${track.name}, ${state ?? ""}: ${locationText(row)}`,
    },
    text,
  );
}

function chips(tracks: Track[], line: number): Child {
  const listed = states.flatMap((state) =>
    tracks.filter((track) => stateOf(track, line) === state),
  );
  return [
    listed.slice(0, maxChips).map((track) => chip(track, line, track.name)),
    listed.length > maxChips && muted(`+${listed.length - maxChips}`),
  ];
}

/** Shows one variable's location, and the base's where that differs. */
function locationChip(track: Track, line: number): Child {
  if (!track.head.has(line)) return false;
  const [before, after] = [locationText(track.base?.get(line)), locationText(track.head.get(line))];
  return [chip(track, line, after), track.base && before !== after && muted(`was ${before}`)];
}

export function sourceView(
  source: Source | undefined,
  tracks: Track[],
  lines: number[],
  pick: (line: number) => void,
) {
  const text = source
    ? highlight(source.lines, new Set(tracks.map(({ name }) => sourceName(name))))
    : [];
  const first = source?.first ?? 0;
  const stops = new Set(lines);
  const rows = new Map<number, { row: HTMLElement; notes: HTMLElement }>();
  const shown = sortedLines([...text.map((_, index) => first + index), ...lines]);
  const element = h(
    "div",
    {
      class: `source ${source ? "" : "textless"}`,
      tabindex: 0,
      role: "listbox",
      "aria-label": "Source lines. Arrow keys move.",
    },
    shown.map((line) => {
      const here = tracks.filter(({ head }) => head.has(line));
      const available = here.filter(({ head }) => isAvailable(head.get(line))).length;
      const changed = ["lost", "gained"].find((state) =>
        here.some((track) => stateOf(track, line) === state),
      );
      const notes = h("span", { class: "notes" });
      const row = h(
        "div",
        {
          id: `line-${line}`,
          role: "option",
          class: `${changed ?? ""} ${stops.has(line) ? "stop" : ""}`,
        },
        h("span", { class: "gutter" }, String(line)),
        h(
          "span",
          {
            class: "availability",
            style: `--missing-share: ${100 - (100 * available) / (here.length || 1)}%`,
          },
          here.length > 0 && `${available}/${here.length}`,
        ),
        h("code", {}, text[line - first]),
        stops.has(line) && notes,
      );
      if (!stops.has(line)) return row;
      rows.set(line, { row, notes });
      row.addEventListener("click", () => pick(line));
      return row;
    }),
  );

  let current = { line: 0, variable: undefined as string | undefined };
  element.addEventListener("keydown", (event) => {
    const step = {
      ArrowUp: -1,
      ArrowDown: 1,
      PageUp: -15,
      PageDown: 15,
      Home: -lines.length,
      End: lines.length,
    }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    pick(lines[Math.max(0, Math.min(lines.length - 1, lines.indexOf(current.line) + step))] ?? 0);
  });

  const annotate = (variable: string) => {
    const chosen = tracks.find(({ name }) => name === variable);
    for (const [line, { notes }] of rows)
      fill(notes, chosen ? locationChip(chosen, line) : chips(tracks, line));
    for (const use of element.querySelectorAll<HTMLElement>("[data-variable]"))
      use.classList.toggle("highlighted", use.dataset.variable === sourceName(variable));
  };
  const show = (line: number, variable: string) => {
    if (variable !== current.variable) annotate(variable);
    rows.get(current.line)?.row.removeAttribute("aria-selected");
    current = { line, variable };
    const row = rows.get(line)?.row;
    if (!row) return;
    row.ariaSelected = "true";
    element.setAttribute("aria-activedescendant", row.id);
    // Scrolls the source alone, so that the timeline stays in sight. It waits for the layout.
    requestAnimationFrame(() => {
      const top = row.offsetTop - element.scrollTop;
      const context = element.clientHeight / 6;
      if (top < 0 || top > element.clientHeight - row.offsetHeight)
        element.scrollTop = row.offsetTop - context;
    });
  };
  return { element, show };
}
