// Carries what the user is doing across a redraw and across Back: the focus, text that is half
// typed, a click that has begun, and the scroll position. Everything else is in the URL.

import { type Child, fill } from "./dom";

const focusable = "a, button, input, select, summary, [tabindex]";

/** Names a control in a way that holds for its successor after a redraw. */
function keyOf(element: Element): string {
  const table = element.closest("table")?.ariaLabel ?? "";
  return (
    element.getAttribute("data-focus") ??
    `${element.tagName} ${table} ${element.ariaLabel ?? element.textContent ?? ""}`
  );
}

let isReplacing = false;
/** A field that a redraw removes loses the focus, although the user has not left it. */
export const isRedrawing = () => isReplacing;

/** Fills `parent` anew. Returns whether the focus was in it, and has found its place again. */
export function refill(parent: Element, ...children: Child[]): boolean {
  const old = document.activeElement;
  const namesakes = (key: string) =>
    [...parent.querySelectorAll<HTMLElement>(focusable)].filter((each) => keyOf(each) === key);
  const key = old && old !== parent && parent.contains(old) ? keyOf(old) : undefined;
  const position = key === undefined ? -1 : namesakes(key).findIndex((each) => each === old);
  isReplacing = true;
  fill(parent, children);
  isReplacing = false;
  const successor = key === undefined ? undefined : namesakes(key)[position];
  successor?.focus({ preventScroll: true });
  if (
    old instanceof HTMLInputElement &&
    successor instanceof HTMLInputElement &&
    old.selectionStart !== null
  ) {
    if (old.value !== old.defaultValue && old.value !== successor.value) {
      successor.value = old.value;
      successor.dispatchEvent(new Event("input"));
    }
    successor.setSelectionRange(old.selectionStart, old.selectionEnd);
  }
  return successor !== undefined;
}

let click: Promise<void> = Promise.resolve();
addEventListener(
  "pointerdown",
  () => {
    click = new Promise((done) => {
      // A list of options opens without ever sending the end of its click.
      setTimeout(done, 1000);
      addEventListener("pointerup", () => setTimeout(done), { once: true, capture: true });
    });
  },
  true,
);
/** Waits for the end of a click, which is lost if its target is replaced meanwhile. */
export const clickEnded = () => click;

interface Entry {
  id: string;
}

const scrollPositions = new Map<string, number>();
let shownEntry = "";
history.scrollRestoration = "manual";

/** Notes where the entry that is being left was scrolled to, and returns that of the new one. */
export function enterHistoryEntry(): number | undefined {
  scrollPositions.set(shownEntry, scrollY);
  const previous = shownEntry;
  shownEntry = (history.state as Entry | null)?.id ?? String(Math.random());
  history.replaceState({ id: shownEntry }, "");
  return shownEntry === previous ? undefined : scrollPositions.get(shownEntry);
}
