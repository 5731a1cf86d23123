// The first page lists every project's series at the tip of its default branch, or says how to submit a run.

import type { Project } from "generated/messages";
import { ignoreNotFound } from "../api";
import { type Child, h } from "../dom";
import { bytes, lines } from "../metrics";
import { link, type Page } from "../page";
import { projectsOf } from "../series";
import { table } from "../table";
import { gainOf, type GainPair, gainPairs, shippedVariant, variantOf } from "../variants";
import {
  anchor,
  change,
  failureMark,
  heading,
  kindBar,
  kindLegend,
  muted,
  notice,
  runLink,
  section,
} from "../widgets";
import { dateTime, percent } from "../wording";
import { signIn } from "./account";
import { runningRuns } from "./runs";

function howToSubmit(needsToken: boolean, project = ""): Child {
  const port = document.querySelector("meta[name=grpc-port]")?.getAttribute("content") ?? "";
  const tls = location.protocol === "https:" ? " --tls" : "";
  const server = `--server ${location.hostname}:${port}${tls}`;
  return [
    heading(project ? `No run of ${project}` : "Nothing is measured yet"),
    section(
      "Submit a first commit",
      "Run one of these in your checkout. This page follows by itself.",
      needsToken && [
        h("p", {}, "First give the command a token with the scope submit:"),
        h("pre", {}, "export DWARFCOV_TOKEN=dwc_…"),
      ],
      h("p", {}, "A project with a compilation database:"),
      h("pre", {}, `dwarfcov measure -p build ${server}`),
      h("p", {}, "A few files:"),
      h("pre", {}, `dwarfcov measure a.c b.c ${server} -- -O2 -g`),
      h("p", {}, "A binary that is already built, by any compiler:"),
      h("pre", {}, `dwarfcov analyze build/program ${server}`),
    ),
  ];
}

async function seriesTable(page: Page, { name: project, series: names }: Project): Promise<Child> {
  const rows = await Promise.all(
    names.map(async (series) => {
      const run = await page.call("GetReport", { project, series }).catch(ignoreNotFound);
      return { series, run, totals: variantOf(run, shippedVariant(run))?.totals };
    }),
  );
  type Row = (typeof rows)[number];
  const gainColumn = ({ title, from, to }: GainPair) => ({
    title,
    class: "number",
    meaning: `Byte coverage of ${to} less ${from}, in points`,
    cell: ({ run, series }: Row) => {
      const gain = gainOf(bytes, variantOf(run, from), variantOf(run, to));
      return anchor(link("gains", { project, series }), change(gain));
    },
  });
  return table(page, {
    name: `series of ${project}`,
    rows,
    searchable: false,
    columns: [
      {
        title: "Series",
        class: "series",
        cell: ({ series, run }) => [
          anchor(link(run?.variants.length ? "trend" : "runs", { project, series }), series),
          run && failureMark(run),
        ],
      },
      {
        title: "Latest run",
        meaning: "The tip of the default branch",
        class: "series",
        cell: ({ run }) =>
          run
            ? [
                runLink(run),
                " ",
                muted(run.branch && `on ${run.branch}, `, dateTime(run.submitted_time)),
              ]
            : muted("no results yet"),
      },
      {
        title: "Locations",
        meaning: "In the variant build where there is one, and else in stock",
        class: "bars optional",
        cell: ({ totals }) => totals && kindBar(totals),
      },
      ...[bytes, lines].map(({ title, meaning, of }) => ({
        title,
        meaning,
        class: "number",
        cell: ({ totals }: Row) => totals && percent(of(totals)),
      })),
      ...gainPairs.map(gainColumn),
    ],
  });
}

export async function projectsView(page: Page): Promise<Child> {
  const running = await runningRuns(page);
  const projects = await projectsOf(page);
  if (projects.length === 0) {
    const { requires_tokens, token } = await page.call("GetStatus", {});
    if (requires_tokens && !token) return signIn("no project here is public");
    if (token?.scopes.every((scope) => scope === "worker"))
      return signIn("your token has only the scope worker, which may read no project");
    const limit =
      token?.project &&
      `Your token may see only the project '${token.project}', which has no run yet. There may be others.`;
    return [running, limit && notice(limit), howToSubmit(requires_tokens, token?.project)];
  }
  // Each summary costs a call for each series, so a large server gets a list for the rest.
  const [summarized, rest] = [projects.slice(0, 20), projects.slice(20)];
  const title = ({ name }: Project) => anchor(link("trend", { project: name }), name);
  return [
    heading("Projects"),
    running,
    summarized.map((project) =>
      section(title(project), "", page.deferred(seriesTable(page, project))),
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
