// Shows the view that the URL names, under a bar that leads to the others.

import { HttpError } from "./api";
import { button, type Child, fill, h } from "./dom";
import { errorNotice, link, loading, Page, reload } from "./page";
import { accountLink, accountView, signIn } from "./views/account";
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
  const { project, series, commit } = page.selector;
  const tab = views.get(page.view)?.under ?? page.view;
  const items = [...views]
    .filter(([, view]) => view.under === undefined)
    .map(([name, { title }]) => ({
      title,
      href: link(name, { project, series, commit }),
      current: name === tab,
    }));
  return [
    h("a", { class: "brand", href: link("") }, h("img", { src: "icon.svg", alt: "" }), "dwarfcov"),
    project && [h("span", { class: "project" }, project), tabs("Views", items)],
  ];
}

/** Links away from an error, since the tabs would keep a commit or series that is not recorded. */
function recoveryLinks(page: Page): Child {
  const { project, series, commit, run_id } = page.selector;
  return h(
    "p",
    { class: "controls" },
    (series || commit || run_id) && anchor(link("commit", { project }), "The project's latest run"),
    anchor(link(""), "All projects"),
  );
}

function errorView(page: Page, error: unknown): Child {
  const wantsToken = error instanceof HttpError && error.status === 401;
  return wantsToken ? signIn(error.message) : [errorNotice(error), recoveryLinks(page)];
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

async function showCurrentUrl(): Promise<void> {
  const page = new Page(location.hash);
  const sameView = current?.view === page.view;
  current?.leave();
  current = page;

  // Within a view the old content stays until the new is ready, so scrolling and focus survive.
  const focus = document.activeElement?.getAttribute("data-focus");
  main.style.minHeight = sameView ? `${scrollY + innerHeight - main.offsetTop}px` : "";
  main.ariaBusy = "true";
  fill(navigationBar, navigation(page));
  if (!sameView) fill(main, loading());

  const content = await contentOf(page).catch((error: unknown) => errorView(page, error));
  if (page.hasLeft) return;
  fill(main, content);
  main.ariaBusy = null;
  const control = focus
    ? document.querySelector<HTMLElement>(`[data-focus="${CSS.escape(focus)}"]`)
    : null;
  if (control ?? !sameView) (control ?? main).focus({ preventScroll: true });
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
