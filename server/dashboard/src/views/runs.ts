// Lists runs, newest first, and the progress of those that are still going.

import type { ListRunsResponse, Run } from "generated/messages";
import { mayPass } from "../api";
import { type Child, fill, h } from "../dom";
import { errorNotice, link, type Page, reload } from "../page";
import { type Column, listing, table } from "../table";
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
  { title: "Run", key: "run", value: (run) => Number(run.id) },
  { title: "Commit", key: "commit", value: (run) => run.commit, cell: runLink },
  {
    title: "State",
    key: "state",
    cell: (run) => anchor(link("commit", runParameters(run)), statePill(run)),
  },
  { title: "Branch", key: "branch", class: "name", value: (run) => run.branch },
  { title: "Series", key: "series", class: "name", value: (run) => run.series },
  { title: "Units", key: "units", value: (run) => progressOf(run).units },
  {
    title: "Reused",
    key: "reused",
    meaning: "Units taken from an earlier run",
    value: (run) => progressOf(run).reused,
  },
  {
    title: "Failed",
    key: "failed",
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
    key: "submitted",
    value: (run) => Number(run.submitted_time),
    cell: (run) => dateTime(run.submitted_time),
  },
];

/**
 * Follows the running runs of the page's project, or of all, and draws the page again when a run
 * comes or ends. Call it before asking for what the page shows, so that no run slips in between.
 */
export async function runningRuns(page: Page): Promise<Child> {
  const ask = () => page.call("ListRuns", { project: page.get("project"), running_only: true });
  const stampOf = ({ newest_run_id, runs }: ListRunsResponse) =>
    [newest_run_id, ...runs.map(({ id }) => id)].join();
  const first = await ask();
  const cells = new Map(first.runs.map((run) => [run.id, h("span", {}, progress(run))]));
  const problem = h("div");
  const poll = async () => {
    try {
      const now = await ask();
      fill(problem);
      if (stampOf(now) !== stampOf(first)) reload();
      for (const run of now.runs) cells.get(run.id)?.replaceChildren(h("span", {}, progress(run)));
    } catch (error) {
      if (page.hasLeft) return;
      if (!mayPass(error)) reload();
      else if (!problem.hasChildNodes()) fill(problem, errorNotice(error));
    }
    page.schedulePoll(() => void poll());
  };
  page.schedulePoll(() => void poll());
  const shown: Column<Run>[] = [
    { title: "Project", class: "name", cell: (run) => run.project },
    { title: "Progress", cell: (run) => cells.get(run.id) },
    ...columns.filter(({ title }) => ["Commit", "Branch", "Series"].includes(title)),
  ];
  return [
    problem,
    first.runs.length > 0 &&
      section(
        "Running",
        "",
        table(page, { name: "running runs", rows: first.runs, searchable: false, columns: shown }),
      ),
  ];
}

export async function runsView(page: Page): Promise<Child> {
  const running = await runningRuns(page);
  const all = listing(
    page,
    { name: "runs", columns, shown: 50, sort: "-Run" },
    async (query, part) => {
      const listed = await page.call("ListRuns", {
        project: page.get("project"),
        query,
        page: part,
      });
      return { rows: listed.runs, total: listed.total, next: listed.next_page_token };
    },
  );
  return [
    heading("Runs"),
    running,
    section("All runs", "A run's page has the messages of its failed units.", all),
  ];
}
