// The small pieces that several views share.

import { type Child, h } from "./dom";
import type { FunctionRow, Run, Totals } from "./messages";
import { kinds, metricNamed, metrics } from "./metrics";
import { link, type Page, type Parameters } from "./page";
import { count, counted, enumName, percent, share, shortCommit, signed } from "./wording";

export function section(title: Child, hint: Child, ...content: Child[]): HTMLElement {
  const head = h("header", {}, h("h2", {}, title), hint && h("p", { class: "hint" }, hint));
  return h("section", {}, head, content);
}

export function heading(title: Child, ...controls: Child[]): HTMLElement {
  return h(
    "div",
    { class: "heading" },
    h("h1", {}, title),
    h("div", { class: "controls" }, controls),
  );
}

export const notice = (...text: Child[]) => h("div", { class: "notice" }, h("span", {}, text));
export const muted = (...text: Child[]) => h("span", { class: "muted" }, text);
export const code = (...text: Child[]) => h("code", {}, text);

export function figure(title: string, value: Child, detail: Child): HTMLElement {
  return h("div", { class: "figure" }, muted(title), h("strong", {}, value), muted(detail));
}

/** Each option is a value, or a value and its title. */
export function choice(
  label: string,
  options: (string | [string, string])[],
  chosen: string,
  choose: (value: string) => void,
): HTMLElement {
  const pairs = options.map((option) => (typeof option === "string" ? [option, option] : option));
  if (!pairs.some(([value]) => value === chosen)) pairs.unshift([chosen, chosen]);
  const select = h(
    "select",
    { "data-focus": label },
    pairs.map(([value, title]) => h("option", { value, selected: value === chosen }, title)),
  );
  select.addEventListener("change", () => choose(select.value));
  return h("label", {}, h("span", {}, label), select);
}

export function metricChoice(page: Page): HTMLElement {
  const options = metrics.map(({ id, title }): [string, string] => [id, title]);
  const chosen = metricNamed(page.get("metric")).id;
  return choice("Metric", options, chosen, (metric) => page.go({ metric }));
}

export function tabs(label: string, items: { title: Child; href: string; current: boolean }[]) {
  return h(
    "nav",
    { class: "tabs", "aria-label": label },
    items.map(({ title, href, current }, index) =>
      h("a", { href, "aria-current": current && "page", "data-focus": `${label} ${index}` }, title),
    ),
  );
}

/** A change, in green if it is for the better. */
export function change(value: number, digits = 2): HTMLElement {
  return h(
    "span",
    { class: value > 0 ? "gain" : value < 0 ? "loss" : "muted" },
    signed(value, digits),
  );
}

export interface Segment {
  colour: string;
  title: string;
  percent: number;
}

export function bar(segments: Segment[]): HTMLElement {
  const shown = segments.filter((segment) => segment.percent > 0);
  const label = shown.map((segment) => segment.title).join(", ");
  return h(
    "span",
    { class: "bar", role: "img", "aria-label": label || "none" },
    shown.map(({ colour, title, percent }) =>
      h("span", { title, style: `width: ${percent}%; background: var(${colour})` }),
    ),
  );
}

/** A scope's bytes by the kind of location. What stays empty has none. */
export function kindBar(totals: Totals): HTMLElement {
  return bar(
    kinds.map((kind) => {
      const part = share(kind.bytes(totals), totals.scope_bytes);
      return { colour: `--${kind.id}`, title: `${kind.title} ${percent(part)}`, percent: part };
    }),
  );
}

export function swatch(colour: string, title: string): HTMLElement {
  return h("span", { class: "swatch" }, h("i", { style: `background: var(${colour})` }), title);
}

export function kindLegend(...more: Child[]): HTMLElement {
  const swatches = kinds.map((kind) => swatch(`--${kind.id}`, kind.title));
  return h("p", { class: "legend" }, swatches, more);
}

export const pill = (mood: string, text: string) => h("span", { class: `pill ${mood}` }, text);

export const statePill = (run: Run) => pill(enumName(run.state), enumName(run.state));

export function progress(run: Run): Child {
  const { finished, units } = run.progress;
  const text = `${count(finished)} of ${counted(units, "unit")}`;
  const holdUp = run.hold_up && h("span", { class: "loss" }, ` Waiting: ${run.hold_up}`);
  return [h("progress", { value: finished, max: units, "aria-label": text }), " ", text, holdUp];
}

/** The parameters that name a run in a URL. */
export function runParameters(run: Run): Parameters {
  return { project: run.project, series: run.series, commit: run.commit, run: run.id };
}

export function runLink(run: Run): HTMLElement {
  return h("a", { href: link("commit", runParameters(run)) }, code(shortCommit(run.commit)));
}

export function partialNotice(run: Run): Child {
  const units = run.progress.failed ? counted(run.progress.failed, "failed unit") : "some input";
  return [
    run.state === "STATE_PARTIAL" &&
      notice("The run of ", runLink(run), ` is partial: its figures leave out ${units}.`),
    run.outranked_by !== "0" &&
      notice(`Run ${run.outranked_by} measured more, and holds this commit's results.`),
  ];
}

/** `context` says which run and variants to show. */
export function functionHref(
  row: Pick<FunctionRow, "file" | "linkage_name">,
  context: Parameters,
): string {
  return link("function", { ...context, file: row.file, function: row.linkage_name });
}

export const codeLink = (href: string, text: string) => h("a", { href, class: "name" }, code(text));

export const place = (row: { file: string; line: number }) =>
  row.line ? `${row.file}:${row.line}` : row.file;
