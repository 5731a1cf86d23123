// Lists a project's series. There is one for each toolchain and target, unless they were named.

import type { Project, Run } from "generated/messages";
import { maxPage } from "./api";
import type { Page } from "./page";
import { choice } from "./widgets";

export async function projectsOf(page: Page): Promise<Project[]> {
  return (await page.call("ListProjects", { page: { size: maxPage } })).projects;
}

export async function seriesOf(page: Page): Promise<string[]> {
  return (await projectsOf(page)).find(({ name }) => name === page.get("project"))?.series ?? [];
}

/** Fetches the run that the URL names, or else the latest, and the series. The URL then names it. */
export async function runAndSeries(page: Page): Promise<[Run, string[]]> {
  const found = await Promise.all([page.call("GetReport", page.selector), seriesOf(page)]);
  page.pin(found[0]);
  return found;
}

/** Selects a variant of `run`, which may be another run's of the same commit, sources and flags. */
export const variantSelector = (run: Run, variant: string) => ({
  run_id: run.id,
  variant,
  with_other_runs: true,
});

export function seriesChoice(page: Page, all: string[], chosen: string): HTMLElement {
  // A run, branch or variant of the old series may not exist in the new one.
  const dropped = {
    run: "",
    branch: "",
    no_branch: "",
    variant: "",
    base_variant: "",
    from: "",
    to: "",
  };
  return choice("Series", all, chosen, (series) => page.go({ ...dropped, series }));
}
