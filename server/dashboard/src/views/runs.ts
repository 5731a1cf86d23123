// Lists runs, newest first, and the progress of those that are still going.

import type { Run } from "generated/messages";
import { type Child, fill, h } from "../dom";
import { errorNotice, link, type Page, reload } from "../page";
import { type Column, table } from "../table";
import {
  anchor,
  heading,
  progress,
  progressOf,
  runLink,
  runParameters,
  section,
  statePill,
} from "../widgets";
import { counted, dateTime } from "../wording";

const columns: Column<Run>[] = [
  { title: "Run", value: (run) => Number(run.id) },
  { title: "Commit", value: (run) => run.commit, cell: runLink },
  { title: "State", value: (run) => run.state, cell: statePill },
  { title: "Branch", class: "name", value: (run) => run.branch },
  { title: "Series", class: "name", value: (run) => run.series },
  { title: "Units", value: (run) => progressOf(run).units },
  {
    title: "Reused",
    meaning: "Units taken from an earlier run",
    value: (run) => progressOf(run).reused,
  },
  {
    title: "Failed",
    value: (run) => progressOf(run).failed,
    cell: (run) =>
      progressOf(run).failed > 0 &&
      h(
        "a",
        { class: "loss", href: link("commit", runParameters(run)) },
        counted(progressOf(run).failed, "unit"),
      ),
  },
  {
    title: "Submitted",
    value: (run) => Number(run.submitted_time),
    cell: (run) => dateTime(run.submitted_time),
  },
];

/** Follows the running runs of the page's project, or of all. The page reloads when one ends. */
export function runningRuns(page: Page): HTMLElement {
  const container = h("div");
  // Only the progress is redrawn while the runs stay the same, so that their links keep the focus.
  const cells = new Map<string, HTMLElement>();
  const show = (runs: Run[]) => {
    if ([...cells.keys()].some((id) => !runs.some((run) => run.id === id))) {
      reload();
      return;
    }
    if (runs.length !== cells.size || runs.length === 0) {
      for (const run of runs) cells.set(run.id, h("span"));
      fill(
        container,
        runs.length > 0 &&
          section(
            "Running",
            "",
            table(page, {
              name: "running runs",
              rows: runs,
              searchable: false,
              columns: [
                { title: "Project", class: "name", cell: (run) => run.project },
                { title: "Progress", cell: (run) => cells.get(run.id) },
                ...columns.filter(({ title }) => ["Commit", "Branch", "Series"].includes(title)),
              ],
            }),
          ),
      );
    }
    for (const run of runs) fill(cells.get(run.id) ?? container, progress(run));
    page.schedulePoll(poll);
  };
  const poll = () => {
    page.call("ListRuns", { project: page.get("project"), running_only: true }).then(
      ({ runs }) => show(runs),
      (error: unknown) => fill(container, errorNotice(error)),
    );
  };
  poll();
  return container;
}

export async function runsView(page: Page): Promise<Child> {
  const request = { project: page.get("project"), page: { size: 50, token: page.get("page") } };
  const { runs, next_page_token } = await page.call("ListRuns", request);
  const ended = runs.filter((run) => run.state !== "STATE_RUNNING");
  return [
    heading("Runs"),
    runningRuns(page),
    section(
      "Ended",
      "Newest first. A run's page has the messages of its failed units.",
      table(page, { name: "runs", rows: ended, columns, shown: 50 }),
      h(
        "p",
        { class: "controls" },
        page.get("page") && anchor(page.with({ page: "" }), "Newest runs"),
        next_page_token && anchor(page.with({ page: next_page_token }), "Older runs"),
      ),
    ),
  ];
}
