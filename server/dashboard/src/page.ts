// A Page holds the state of one URL, such as #/trend?project=zlib, for as long as it is shown.
// All that a view shows follows from its URL.

import type { Responses, Run } from "generated/messages";
import { stockVariant } from "generated/variants";
import { call, type Request } from "./api";
import { button, type Child, fill, h } from "./dom";
import { errorText } from "./wording";

export type Parameters = Record<string, string | number | undefined>;

export function link(view: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, String(value));
  return `#/${view}?${query.toString()}`.replace(/\?$/, "");
}

/** Shows the current URL again, with fresh data. */
export function reload(): void {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function errorNotice(error: unknown): HTMLElement {
  return h(
    "div",
    { class: "notice bad", role: "alert" },
    h("span", {}, errorText(error)),
    button("Try again", reload),
  );
}

export const loading = () => h("p", { class: "loading", role: "status" }, "Loading…");

function currentPlace(): { view: string; parameters: Parameters } {
  const [, view = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, parameters: Object.fromEntries(new URLSearchParams(query)) };
}

export class Page {
  readonly view = currentPlace().view;
  private readonly leaving = new AbortController();
  /** How to make again each link that depends on the URL, by its address and then by its element. */
  private readonly links = new Map<string, () => string>();
  private readonly linkMakers = new WeakMap<Element, () => string>();
  private readonly pending = new Set<Promise<unknown>>();

  /** A page stays on screen while the next one loads, so it asks the URL and keeps no copy. */
  private get parameters(): Parameters {
    return currentPlace().parameters;
  }

  /** Returns a parameter of the URL, or the empty string if it is absent. */
  get(name: string): string {
    return String(this.parameters[name] ?? "");
  }

  /** The run that the URL names. */
  get selector() {
    return {
      project: this.get("project"),
      series: this.get("series"),
      commit: this.get("commit"),
      branch: this.get("branch"),
      run_id: this.get("run"),
      with_other_runs: true,
    };
  }

  /** The variant that the URL names, or else the default one. */
  get variant(): string {
    return this.get("variant") || stockVariant;
  }

  /** Returns what `make` does. Links to that address follow when the URL changes in place. */
  liveLink(make: () => string): string {
    const href = make();
    this.links.set(href, make);
    return href;
  }

  /** Returns this view's URL with some parameters changed. */
  with(changes: Parameters): string {
    return this.liveLink(() => link(this.view, { ...this.parameters, ...changes }));
  }

  go(changes: Parameters): void {
    location.hash = link(this.view, { ...this.parameters, ...changes });
  }

  /** Changes parameters of the URL without drawing the view again or adding to the history. */
  updateUrl(changes: Parameters): void {
    if (currentPlace().view !== this.view) return;
    history.replaceState(history.state, "", link(this.view, { ...this.parameters, ...changes }));
    this.refreshLinks();
  }

  refreshLinks(): void {
    for (const anchor of document.querySelectorAll("a")) {
      const make = this.linkMakers.get(anchor) ?? this.links.get(anchor.getAttribute("href") ?? "");
      if (!make) continue;
      this.linkMakers.set(anchor, make);
      anchor.href = make();
    }
  }

  /** Makes the URL name `run`, so that a copy of it opens the same view later. */
  pin({ series, commit, id }: Run): void {
    if (!this.hasLeft) this.updateUrl({ series, commit, run: id });
  }

  call<Name extends keyof Responses>(name: Name, request: Request): Promise<Responses[Name]> {
    return call(name, request, this.leaving.signal);
  }

  /** Returns a placeholder that shows "Loading" until the content or its error arrives. */
  deferred(content: Promise<Child>): HTMLElement {
    const placeholder = h("div", {}, loading());
    const filled = content.catch(errorNotice).then((child) => {
      fill(placeholder, child);
      this.pending.delete(filled);
      if (!this.hasLeft) this.refreshLinks();
    });
    this.pending.add(filled);
    return placeholder;
  }

  /** Waits until every placeholder is filled. */
  async settled(): Promise<void> {
    while (this.pending.size > 0) await Promise.all(this.pending);
  }

  /** Runs `action` after the polling interval, unless the user has left by then. */
  schedulePoll(action: () => void): void {
    const timer = setTimeout(action, 1500);
    this.onLeave(() => clearTimeout(timer));
  }

  get hasLeft(): boolean {
    return this.leaving.signal.aborted;
  }

  onLeave(action: () => void): void {
    if (this.hasLeft) action();
    else this.leaving.signal.addEventListener("abort", action);
  }

  leave(): void {
    this.leaving.abort();
  }
}
