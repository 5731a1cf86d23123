// Shows the view that the URL names, under a bar that leads to the others.

import { HttpError, mayPass } from "./api";
import { clickEnded, enterHistoryEntry, refill } from "./continuity";
import { button, type Child, fill, h } from "./dom";
import { errorNotice, link, loading, Page, reload } from "./page";
import { seriesChoice, seriesOf } from "./series";
import { accountLink, accountView, signIn, watchSession } from "./views/account";
import { auditsView } from "./views/audits";
import { commitView } from "./views/commit";
import { compareView } from "./views/compare";
import { functionView } from "./views/function";
import { gainsView } from "./views/gains";
import { projectsView } from "./views/projects";
import { runsView } from "./views/runs";
import { trendView } from "./views/trend";
import { anchor, tabs } from "./widgets";

interface View {
  title: string;
  show: (page: Page) => Promise<Child>;
  /** The tab to highlight, for a view that has none of its own. */
  under?: string;
}

const views = new Map<string, View>([
  ["", { title: "Projects", show: projectsView, under: "" }],
  ["trend", { title: "Trend", show: trendView }],
  ["gains", { title: "Gains", show: gainsView }],
  ["commit", { title: "Commit", show: commitView }],
  ["compare", { title: "Compare", show: compareView }],
  ["audits", { title: "Audits", show: auditsView }],
  ["runs", { title: "Runs", show: runsView }],
  ["function", { title: "Function", show: functionView, under: "commit" }],
  ["account", { title: "Account", show: accountView, under: "" }],
]);

function themeButton(): HTMLElement {
  const root = document.documentElement;
  const system = matchMedia("(prefers-color-scheme: dark)");
  const systemTheme = () => (system.matches ? "dark" : "light");
  root.style.colorScheme = localStorage.getItem("theme") ?? "";
  // A canvas keeps its colours, so the charts have to be drawn again.
  system.addEventListener("change", reload);
  const toggle = () => {
    const next = (root.style.colorScheme || systemTheme()) === "dark" ? "light" : "dark";
    root.style.colorScheme = next === systemTheme() ? "" : next;
    localStorage.setItem("theme", root.style.colorScheme);
    reload();
  };
  const label = "Switch between light and dark";
  return button("◐", toggle, { class: "theme", title: label, "aria-label": label });
}

function navigation(page: Page): Child {
  const project = page.get("project");
  const carried = () =>
    Object.fromEntries(
      ["project", "series", "branch", "commit", "run", "variant"].map((name) => [
        name,
        page.get(name),
      ]),
    );
  const tab = views.get(page.view)?.under ?? page.view;
  const items = [...views]
    .filter(([, view]) => view.under === undefined)
    .map(([name, { title }]) => ({
      title,
      href: page.liveLink(() => link(name, carried())),
      current: name === tab,
    }));
  return [
    h("a", { class: "brand", href: link("") }, h("img", { src: "icon.svg", alt: "" }), "dwarfcov"),
    project && [h("span", { class: "project" }, project), tabs("Views", items)],
  ];
}

/** Links away from an error, since the tabs would keep a commit or series that is not recorded. */
function recoveryLinks(page: Page, allSeries: string[]): Child {
  const { project, series, commit, run_id } = page.selector;
  return h(
    "p",
    { class: "controls" },
    allSeries.length > 1 && seriesChoice(page, allSeries, series),
    series &&
      commit &&
      anchor(
        link(page.view === "function" ? "commit" : page.view, { project, series }),
        "This series' latest run",
      ),
    (series || commit || run_id) && anchor(link("commit", { project }), "The project's latest run"),
    anchor(link(""), "All projects"),
  );
}

async function errorView(page: Page, error: unknown): Promise<Child> {
  const status = error instanceof HttpError ? error.status : 0;
  if (status === 401) return signIn((error as HttpError).message);
  if (views.has(page.view) && mayPass(error)) page.schedulePoll(reload);
  const allSeries = status === 404 ? await seriesOf(page).catch(() => []) : [];
  return [errorNotice(error), recoveryLinks(page, allSeries)];
}

const navigationBar = h("div", { class: "navigation" });
const main = h("main", { tabindex: -1 });
let current: Page | undefined;

async function contentOf(page: Page): Promise<Child> {
  const view = views.get(page.view);
  document.title = [view?.title, page.get("project"), "dwarfcov"].filter(Boolean).join(" · ");
  if (!view) throw new Error(`there is no view called '${page.view}'`);
  return view.show(page);
}

/** How long the old content may stay for parts of the new that are still loading. */
const patienceMs = 3000;

async function showCurrentUrl(): Promise<void> {
  const page = new Page();
  const sameView = current?.view === page.view;
  const savedScroll = enterHistoryEntry();
  current?.leave();
  current = page;

  // Within a view the old content stays until the new is ready, so scrolling and focus survive.
  const scroll = savedScroll ?? (sameView ? scrollY : 0);
  main.style.minHeight = scroll ? `${scroll + innerHeight - main.offsetTop}px` : "";
  main.ariaBusy = "true";
  refill(navigationBar, navigation(page));
  if (!sameView) fill(main, loading());
  scrollTo(0, scroll);

  const content = await contentOf(page).catch((error: unknown) => errorView(page, error));
  if (sameView)
    await Promise.race([page.settled(), new Promise((done) => setTimeout(done, patienceMs))]);
  await clickEnded();
  if (page.hasLeft) return;
  if (!refill(main, content) && !sameView && !navigationBar.contains(document.activeElement))
    main.focus({ preventScroll: true });
  page.refreshLinks();
  main.ariaBusy = null;
  if (savedScroll === undefined && !sameView)
    requestAnimationFrame(() =>
      main.querySelector("[data-arrival]")?.scrollIntoView({ block: "nearest" }),
    );
}

addEventListener("keydown", (event) => {
  const search = main.querySelector<HTMLElement>("input[type=search]");
  if (event.key !== "/" || !search || event.target instanceof HTMLInputElement) return;
  event.preventDefault();
  search.focus();
});
addEventListener("hashchange", () => void showCurrentUrl());
document.body.append(
  h("header", { class: "top" }, navigationBar, accountLink(), themeButton()),
  main,
);
void showCurrentUrl();
watchSession();
