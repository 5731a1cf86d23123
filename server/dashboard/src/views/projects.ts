// The first page: every project's series at their latest run, or else how to get one.

import { unlessMissing } from "../api";
import { type Child, h } from "../dom";
import type { Project, Run } from "../messages";
import { bytes, lines } from "../metrics";
import { link, type Page, reload } from "../page";
import { projectsOf } from "../series";
import { table } from "../table";
import {
  change,
  heading,
  kindBar,
  kindLegend,
  muted,
  runLink,
  section,
  statePill,
} from "../widgets";
import { percent, when } from "../wording";
import { signIn } from "./account";
import { runningRuns } from "./runs";

function howToSubmit(page: Page): Child {
  const port = document.querySelector("meta[name=grpc-port]")?.getAttribute("content") ?? "";
  const tls = location.protocol === "https:" ? " --tls" : "";
  const server = `--server ${location.hostname}:${port}${tls}`;
  const watch = () =>
    page.soon(() => {
      projectsOf(page).then((projects) => (projects.length ? reload() : watch()), watch);
    });
  watch();
  return [
    heading("Nothing is measured yet"),
    section(
      "Submit a first commit",
      "Run one of these in your checkout. This page follows by itself.",
      h("p", {}, "A project with a compilation database:"),
      h("pre", {}, `dwarfcov measure -p build ${server}`),
      h("p", {}, "A few files:"),
      h("pre", {}, `dwarfcov measure a.c b.c ${server} -- -O2 -g`),
      h("p", {}, "A binary that is already built, by any compiler:"),
      h("pre", {}, `dwarfcov analyze build/program ${server}`),
    ),
  ];
}

function difference(run: Run | undefined, from: string, to: string): number {
  const coverage = (name: string) => {
    const variant = run?.variants.find((known) => known.name === name);
    return variant ? bytes.of(variant.totals) : NaN;
  };
  return coverage(to) - coverage(from);
}

async function seriesTable(page: Page, { name: project, series: names }: Project): Promise<Child> {
  const rows = await Promise.all(
    names.map(async (series) => {
      const run = await page.call("GetReport", { project, series }).catch(unlessMissing);
      return { series, run, stock: run?.variants.find(({ name }) => name === "stock")?.totals };
    }),
  );
  type Row = (typeof rows)[number];
  const gainColumn = (title: string, from: string, to: string) => ({
    title,
    class: "number",
    meaning: `Byte coverage of ${to} less ${from}, in points`,
    cell: ({ run, series }: Row) =>
      h("a", { href: link("gains", { project, series }) }, change(difference(run, from, to))),
  });
  return table(page, {
    name: `series of ${project}`,
    rows,
    searchable: false,
    columns: [
      {
        title: "Series",
        class: "series",
        cell: ({ series, run }) =>
          h("a", { href: link(run ? "trend" : "runs", { project, series }) }, series),
      },
      {
        title: "Latest run",
        class: "series optional",
        cell: ({ run }) =>
          run
            ? [
                runLink(run),
                " ",
                muted(when(run.submitted_time)),
                " ",
                run.state === "STATE_PARTIAL" && statePill(run),
              ]
            : muted("no results yet"),
      },
      {
        title: "Locations in stock",
        class: "bars optional",
        cell: ({ stock }) => stock && kindBar(stock),
      },
      ...[bytes, lines].map(({ title, meaning, of }) => ({
        title,
        meaning,
        class: "number",
        cell: ({ stock }: Row) => stock && percent(of(stock)),
      })),
      gainColumn("Backup gain", "propagate", "backup"),
      gainColumn("Best over stock", "stock", "best"),
    ],
  });
}

export async function projectsView(page: Page): Promise<Child> {
  const projects = await projectsOf(page);
  if (projects.length === 0) {
    const { requires_tokens, token } = await page.call("GetStatus", {});
    return requires_tokens && !token ? signIn("no project here is public") : howToSubmit(page);
  }
  // Each summary costs a call for each series, so a large server gets a list for the rest.
  const [summarized, rest] = [projects.slice(0, 20), projects.slice(20)];
  const title = ({ name }: Project) => h("a", { href: link("trend", { project: name }) }, name);
  return [
    heading("Projects"),
    runningRuns(page),
    summarized.map((project) =>
      section(title(project), "", page.later(seriesTable(page, project))),
    ),
    h("div", { class: "optional" }, kindLegend()),
    rest.length > 0 &&
      section(
        "More projects",
        "",
        table(page, {
          name: "projects",
          rows: rest,
          columns: [
            { title: "Project", value: ({ name }) => name, cell: title },
            { title: "Series", value: ({ series }) => series.join(", ") },
          ],
        }),
      ),
  ];
}
