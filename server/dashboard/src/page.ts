// A Page holds the state of one URL, such as #/trend?project=zlib, for as long as it is shown.
// All that a view shows follows from its URL.

import type { Responses } from "generated/messages";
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

export class Page {
  readonly view: string;
  private readonly parameters: Parameters;
  private readonly leaving = new AbortController();

  constructor(hash: string) {
    const [, view = "", query = ""] = /^#\/([^?]*)\??(.*)$/.exec(hash) ?? [];
    this.view = view;
    this.parameters = Object.fromEntries(new URLSearchParams(query));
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
      run_id: this.get("run"),
    };
  }

  /** The variant that the URL names, or else the default one. */
  get variant(): string {
    return this.get("variant") || stockVariant;
  }

  /** Returns this view's URL with some parameters changed. */
  with(changes: Parameters): string {
    return link(this.view, { ...this.parameters, ...changes });
  }

  go(changes: Parameters): void {
    location.hash = this.with(changes);
  }

  /** Changes parameters of the URL without drawing the view again or adding to the history. */
  updateUrl(changes: Parameters): void {
    if (this.hasLeft) return;
    Object.assign(this.parameters, changes);
    history.replaceState(null, "", this.with({}));
  }

  call<Name extends keyof Responses>(name: Name, request: Request): Promise<Responses[Name]> {
    return call(name, request, this.leaving.signal);
  }

  /** Returns a placeholder that shows "Loading" until the content or its error arrives. */
  deferred(content: Promise<Child>): HTMLElement {
    const placeholder = h("div", {}, loading());
    content.then(
      (child) => fill(placeholder, child),
      (error: unknown) => fill(placeholder, errorNotice(error)),
    );
    return placeholder;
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
