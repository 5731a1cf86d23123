// The small pieces that several views share.

import type { FunctionRow, Run, Totals } from "generated/messages";
import { isRedrawing } from "./continuity";
import { type Child, h } from "./dom";
import { kinds, metricNamed, metrics } from "./metrics";
import { link, type Page, type Parameters } from "./page";
import {
  count,
  counted,
  enumName,
  percent,
  share,
  shortCommit,
  shortName,
  signed,
} from "./wording";

export function section(title: Child, hint: Child, ...content: Child[]): HTMLElement {
  const head = h("header", {}, h("h2", {}, title), hint && h("p", { class: "hint" }, hint));
  return h("section", {}, head, content);
}

export const controls = (...entries: Child[]) => h("div", { class: "controls" }, entries);

export function heading(title: Child, ...entries: Child[]): HTMLElement {
  return h("div", { class: "heading" }, h("h1", {}, title), controls(entries));
}

export const notice = (...text: Child[]) => h("div", { class: "notice" }, h("span", {}, text));
export const muted = (...text: Child[]) => h("span", { class: "muted" }, text);
export const code = (...text: Child[]) => h("code", {}, text);
export const anchor = (href: string, ...text: Child[]) => h("a", { href }, text);
export const legend = (...entries: Child[]) => h("p", { class: "legend" }, entries);
export const figures = (...entries: Child[]) => h("div", { class: "figures" }, entries);

export function figure(title: string, value: Child, detail: Child): HTMLElement {
  return h("div", { class: "figure" }, muted(title), h("strong", {}, value), muted(detail));
}

export const labelled = (label: string, input: Child) =>
  h("label", {}, h("span", {}, label), input);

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
  return labelled(label, select);
}

/** `enter` is called when the user presses Enter or leaves the field, if its text has changed. */
export function textField(
  label: string,
  value: string,
  enter: (value: string) => void,
  attributes: Record<string, string> = {},
): HTMLElement {
  const input = h("input", { ...attributes, value, spellcheck: "false", "data-focus": label });
  let entered = value;
  const commit = () => {
    if (isRedrawing() || input.value.trim() === entered) return;
    entered = input.value.trim();
    enter(entered);
  };
  input.addEventListener("blur", commit);
  input.addEventListener("change", commit);
  input.addEventListener("keydown", ({ key }) => {
    if (key === "Enter") commit();
  });
  return labelled(label, input);
}

export const filterFields = (page: Page) => [
  textField("Only files", page.get("path"), (path) => page.go({ path }), {
    placeholder: "src/*.c",
  }),
  textField("Only functions", page.get("function"), (name) => page.go({ function: name }), {
    placeholder: "inflate*",
  }),
];

export function metricChoice(page: Page, among = metrics): HTMLElement {
  const options = among.map(({ id, title }): [string, string] => [id, title]);
  const chosen = metricNamed(page.get("metric"), among).id;
  return choice("Metric", options, chosen, (metric) => page.go({ metric }));
}

export const variantChoice = (page: Page, names: string[], chosen: string) =>
  choice("Variant", names, chosen, (variant) => page.go({ variant }));

export function tabs(label: string, items: { title: Child; href: string; current: boolean }[]) {
  return h(
    "nav",
    { class: "tabs", "aria-label": label },
    items.map(({ title, href, current }, index) =>
      h("a", { href, "aria-current": current && "page", "data-focus": `${label} ${index}` }, title),
    ),
  );
}

/** Shows a signed number, in green for a gain and in red for a loss. */
export function change(value: number, digits = 2, lowerIsBetter = false): HTMLElement {
  const gain = lowerIsBetter ? -value : value;
  return h(
    "span",
    { class: gain > 0 ? "gain" : gain < 0 ? "loss" : "muted" },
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

/** Draws a scope's bytes by kind of location. The empty part of the bar has no location. */
export function kindBar(totals?: Totals): HTMLElement {
  return bar(
    kinds.map((kind) => {
      const part = share(totals?.[kind.field], totals?.scope_bytes);
      return { colour: `--${kind.id}`, title: `${kind.title} ${percent(part)}`, percent: part };
    }),
  );
}

export function swatch(colour: string, title: string, meaning?: string): HTMLElement {
  return h(
    "span",
    { class: "swatch", title: meaning },
    h("i", { style: `background: var(${colour})` }),
    title,
  );
}

export function kindLegend(...more: Child[]): HTMLElement {
  const swatches = kinds.map((kind) => swatch(`--${kind.id}`, kind.title, kind.meaning));
  return legend(swatches, more);
}

export const pill = (state: string, text: string) => h("span", { class: `pill ${state}` }, text);

export const statePill = (run: Run) => pill(enumName(run.state), enumName(run.state));

export const progressOf = (run: Run) =>
  run.progress ?? { units: 0, finished: 0, failed: 0, reused: 0 };

export function progress(run: Run): Child {
  const { finished, units } = progressOf(run);
  const text = `${count(finished)} of ${counted(units, "unit")}`;
  const holdUp = run.hold_up && h("span", { class: "loss" }, ` Waiting: ${run.hold_up}`);
  return [h("progress", { value: finished, max: units, "aria-label": text }), " ", text, holdUp];
}

/** Returns the parameters that name a run in a URL. */
export function runParameters(run: Run): Parameters {
  return { project: run.project, series: run.series, commit: run.commit, run: run.id };
}

export const commitLink = (href: string, commit: string) => anchor(href, code(shortCommit(commit)));
export const runLink = (run: Run) => commitLink(link("commit", runParameters(run)), run.commit);

/** Links to the page that has a failed or partial run's messages. */
export const messageLink = ({ project, series }: Run, commit: string, run: string, text: Child) =>
  anchor(link("commit", { project, series, commit, run }), text);

/** Marks a run that is not whole, or that has a newer one which is not. */
export function failureMark(run: Run): Child {
  const { newer_failure: newer } = run;
  const mark = (state: string, prefix = "") => pill(enumName(state), prefix + enumName(state));
  return [
    ["STATE_PARTIAL", "STATE_FAILED"].includes(run.state) && [
      " ",
      messageLink(run, run.commit, run.id, mark(run.state)),
    ],
    newer && [" ", messageLink(run, newer.commit, newer.run_id, mark(newer.state, "newer run "))],
  ];
}

export function partialNotice(run: Run): Child {
  const { newer_failure: newer } = run;
  const units = run.progress?.failed ? counted(run.progress.failed, "failed unit") : "some input";
  return [
    run.state === "STATE_PARTIAL" &&
      notice("The run of ", runLink(run), ` is partial: its figures leave out ${units}.`),
    run.state === "STATE_FAILED" &&
      notice(
        "The run of ",
        runLink(run),
        " failed. ",
        messageLink(run, run.commit, run.id, "See its message."),
      ),
    newer &&
      notice(
        "A newer run, of ",
        code(shortCommit(newer.commit)),
        newer.state === "STATE_FAILED" ? ", failed. " : ", is partial. ",
        messageLink(run, newer.commit, newer.run_id, "See its message."),
      ),
    run.outranked_by !== "0" &&
      notice(`Run ${run.outranked_by} measured more, and holds this commit's results.`),
  ];
}

/** `context` says which run and variants to show. */
export function functionHref(
  row: Pick<FunctionRow, "file" | "linkage_name" | "function_ordinal">,
  context: Parameters,
): string {
  return link("function", {
    ...context,
    file: row.file,
    function: row.linkage_name,
    ordinal: row.function_ordinal,
  });
}

export const codeLink = (href: string, text: string) =>
  h("a", { href, class: "name", title: text }, code(shortName(text)));

export const sourcePosition = ({ file = "", line = 0 } = {}) => (line ? `${file}:${line}` : file);
