// A project's series: one for each toolchain and target, unless the submitter named them.

import { maxPage } from "./api";
import type { Project } from "./messages";
import type { Page } from "./page";
import { choice } from "./widgets";

export async function projectsOf(page: Page): Promise<Project[]> {
  return (await page.call("ListProjects", { page: { size: maxPage } })).projects;
}

export async function seriesOf(page: Page): Promise<string[]> {
  return (await projectsOf(page)).find(({ name }) => name === page.get("project"))?.series ?? [];
}

export function seriesChoice(page: Page, all: string[], chosen: string): HTMLElement {
  // What belongs to the old series may not exist in the new one.
  const dropped = { run: "", branch: "", variant: "", base_variant: "", from: "", to: "" };
  return choice("Series", all, chosen, (series) => page.go({ ...dropped, series }));
}
