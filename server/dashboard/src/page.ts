// One visit to one URL, such as #/trend?project=zlib. All that a view shows follows from its URL.

import { call, type Request } from "./api";
import { button, type Child, fill, h } from "./dom";
import type { Responses } from "./messages";
import { capitalized } from "./wording";

export type Parameters = Record<string, string | number | undefined>;

export function link(view: string, parameters: Parameters = {}): string {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) if (value) query.set(name, String(value));
  return `#/${view}?${query.toString()}`.replace(/\?$/, "");
}

/** What shows the URL afresh. */
export function reload(): void {
  dispatchEvent(new HashChangeEvent("hashchange"));
}

export function failure(error: unknown): HTMLElement {
  const message = error instanceof Error ? error.message : String(error);
  return h(
    "div",
    { class: "notice bad", role: "alert" },
    h("span", {}, capitalized(message)),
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

  /** Empty if the URL does not say. */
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

  /** This view's URL with some parameters changed. */
  with(changes: Parameters): string {
    return link(this.view, { ...this.parameters, ...changes });
  }

  go(changes: Parameters): void {
    location.hash = this.with(changes);
  }

  /** Notes in the URL what the view has already changed in place. */
  remember(changes: Parameters): void {
    if (this.left) return;
    Object.assign(this.parameters, changes);
    history.replaceState(null, "", this.with({}));
  }

  call<Name extends keyof Responses>(name: Name, request: Request): Promise<Responses[Name]> {
    return call(name, request, this.leaving.signal);
  }

  /** A place that shows "Loading", and then the content or its error, without holding up the rest. */
  later(content: Promise<Child>): HTMLElement {
    const place = h("div", { class: "later" }, loading());
    content.then(
      (child) => fill(place, child),
      (error: unknown) => fill(place, failure(error)),
    );
    return place;
  }

  /** Runs `action` in a while, unless the user has left by then. */
  soon(action: () => void): void {
    const timer = setTimeout(action, 1500);
    this.onLeave(() => clearTimeout(timer));
  }

  get left(): boolean {
    return this.leaving.signal.aborted;
  }

  onLeave(action: () => void): void {
    if (this.left) action();
    else this.leaving.signal.addEventListener("abort", action);
  }

  leave(): void {
    this.leaving.abort();
  }
}
