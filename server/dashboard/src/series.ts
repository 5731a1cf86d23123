// Lists a project's series. There is one for each toolchain and target, unless they were named.

import type { Project } from "generated/messages";
import { maxPage } from "./api";
import type { Page } from "./page";
import { choice } from "./widgets";

export async function projectsOf(page: Page): Promise<Project[]> {
  return (await page.call("ListProjects", { page: { size: maxPage } })).projects;
}

export async function seriesOf(page: Page): Promise<string[]> {
  return (await projectsOf(page)).find(({ name }) => name === page.get("project"))?.series ?? [];
}

/** Fetches the run that the URL names, preferring one that has `variant`, and the series. */
export const runAndSeries = (page: Page, variant?: string) =>
  Promise.all([page.call("GetReport", { ...page.selector, variant }), seriesOf(page)]);

export function seriesChoice(page: Page, all: string[], chosen: string): HTMLElement {
  // A run, branch or variant of the old series may not exist in the new one.
  const dropped = { run: "", branch: "", variant: "", base_variant: "", from: "", to: "" };
  return choice("Series", all, chosen, (series) => page.go({ ...dropped, series }));
}
