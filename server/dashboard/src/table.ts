// A table that sorts, searches and grows, and keeps all three in the URL. For a long listing the
// server does that work, over all its rows.

import type { Int64 } from "generated/messages";
import { maxPage } from "./api";
import { refill } from "./continuity";
import { button, type Child, fill, h } from "./dom";
import { errorNotice, type Page } from "./page";
import { count } from "./wording";

export interface Column<Row> {
  title: string;
  /** The value that the column sorts by. Text is searched too, and numbers align right. */
  value?: (row: Row) => string | number;
  /** The server's name for the column. Without one, a listing cannot be sorted by it. */
  key?: string;
  /** Numbers sort from the largest, unless this is set, as for losses. */
  lowestFirst?: boolean;
  /** The content of a cell, which is by default the value. */
  cell?: (row: Row) => Child;
  meaning?: string;
  class?: string;
}

interface Layout<Row> {
  /** Labels the table for screen readers, and prefixes its parameters in the URL. */
  name: string;
  columns: Column<Row>[];
  /** The title of the column to sort by at first, after "-" for the largest first. */
  sort?: string;
  shown?: number;
  searchable?: boolean;
}

export interface Rows<Row> {
  rows: Row[];
  total: Int64 | number;
  /** The token of the next page, if there is one. */
  next: string;
}

export type Fetch<Row> = (
  query: { search: string; sort: string },
  page: { size: number; token: string },
) => Promise<Rows<Row>>;

const collator = new Intl.Collator(undefined, { numeric: true });

function sorted<Row>(rows: Row[], value: (row: Row) => string | number, sign: number): Row[] {
  return [...rows].sort((rowA, rowB) => {
    const [a, b] = [value(rowA), value(rowB)];
    if (typeof a === "string" || typeof b === "string")
      return sign * collator.compare(String(a), String(b));
    // A value that was not measured comes last in either order.
    return Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || sign * (a - b);
  });
}

class TableView<Row> {
  readonly element = h("div");
  private readonly grid: HTMLElement;
  private readonly footer = h("div", { class: "table-footer" });
  /** A column's kind shows only in a row, and a search may leave none. */
  private sample?: Row;
  private loads = 0;

  constructor(
    private readonly page: Page,
    private readonly layout: Layout<Row>,
    private readonly source: Row[] | Fetch<Row>,
  ) {
    this.grid = h("table", { "aria-label": layout.name });
    fill(
      this.element,
      layout.searchable !== false && this.searchBox(),
      h("div", { class: "scroller" }, this.grid),
      this.footer,
    );
  }

  private state(name: "search" | "sort" | "shown"): string {
    return this.page.get(`${this.layout.name}.${name}`);
  }

  private setState(name: "search" | "sort" | "shown", value: string): void {
    this.page.updateUrl({ [`${this.layout.name}.${name}`]: value });
  }

  private get shown(): number {
    return Math.max(Math.trunc(Number(this.state("shown"))) || 0, this.layout.shown ?? 25);
  }

  private get order() {
    const sort = this.state("sort") || (this.layout.sort ?? "");
    const by = this.layout.columns.find(({ title }) => title === sort.replace(/^-/, ""));
    return { by, descending: sort.startsWith("-") };
  }

  private isNumeric({ value }: Column<Row>): boolean {
    return this.sample !== undefined && typeof value?.(this.sample) === "number";
  }

  private classOf(column: Column<Row>): string {
    return `${column.class ?? ""} ${this.isNumeric(column) ? "number" : ""}`;
  }

  private header(column: Column<Row>): HTMLElement {
    const { title, meaning } = column;
    const { by, descending } = this.order;
    const sort = () => {
      const [first, second] =
        this.isNumeric(column) && !column.lowestFirst ? [`-${title}`, title] : [title, `-${title}`];
      this.setState("sort", this.state("sort") === first ? second : first);
      void this.update();
    };
    const attributes = {
      scope: "col",
      title: meaning,
      class: this.classOf(column),
      "aria-sort": column === by ? (descending ? "descending" : "ascending") : undefined,
    };
    const sorts = Array.isArray(this.source) ? column.value : column.key;
    return h("th", attributes, sorts ? button(title, sort) : title);
  }

  private searchBox(): HTMLElement {
    const label = `Search ${this.layout.name}`;
    const input = h("input", {
      type: "search",
      placeholder: label,
      "aria-label": label,
      value: this.state("search"),
    });
    let timer = 0;
    input.addEventListener("input", () => {
      this.setState("search", input.value);
      this.element.ariaBusy = "true";
      this.loads++;
      clearTimeout(timer);
      timer = setTimeout(() => void this.update(), Array.isArray(this.source) ? 0 : 150);
    });
    return input;
  }

  private selectHere(all: Row[]): Rows<Row> {
    const words = this.state("search").toLowerCase().split(" ").filter(Boolean);
    const matching = all.filter((row) => {
      const values = words.length > 0 ? this.layout.columns.map(({ value }) => value?.(row)) : [];
      const text = values
        .filter((value) => typeof value === "string")
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const { by, descending } = this.order;
    const rows = by?.value ? sorted(matching, by.value, descending ? -1 : 1) : matching;
    return { rows: rows.slice(0, this.shown), total: rows.length, next: "" };
  }

  private async selectOnServer(fetch: Fetch<Row>): Promise<Rows<Row>> {
    const { by, descending } = this.order;
    const query = {
      search: this.state("search"),
      sort: by?.key ? (descending ? "-" : "") + by.key : "",
    };
    const { shown } = this;
    let loaded: Rows<Row> = { rows: [], total: 0, next: "" };
    do {
      const part = await fetch(query, {
        size: Math.min(maxPage, shown - loaded.rows.length),
        token: loaded.next,
      });
      loaded = { ...part, rows: [...loaded.rows, ...part.rows] };
    } while (loaded.next && loaded.rows.length < shown);
    return loaded;
  }

  /** A table of rows that are at hand is drawn before this returns. */
  async update(): Promise<void> {
    const load = ++this.loads;
    this.element.ariaBusy = "true";
    try {
      const { source } = this;
      const selected = Array.isArray(source)
        ? this.selectHere(source)
        : await this.selectOnServer(source);
      if (load === this.loads) this.draw(selected);
    } catch (error) {
      // The page that takes this one's place shows the same URL.
      if (load !== this.loads || this.page.hasLeft) return;
      this.grid.querySelector("tbody")?.replaceChildren();
      fill(this.footer, errorNotice(error));
    }
    if (load === this.loads) this.element.ariaBusy = null;
  }

  private draw({ rows, total }: Rows<Row>): void {
    const { columns } = this.layout;
    this.sample ??= rows[0];
    const cells = (row: Row) =>
      columns.map((column) => {
        const plain = column.value?.(row);
        const content = column.cell
          ? column.cell(row)
          : typeof plain === "number"
            ? count(plain)
            : plain;
        return h("td", { class: this.classOf(column) }, content);
      });
    const body = h(
      "tbody",
      {},
      rows.map((row) => h("tr", {}, cells(row))),
    );
    refill(
      this.grid,
      h(
        "thead",
        {},
        h(
          "tr",
          {},
          columns.map((column) => this.header(column)),
        ),
      ),
      body,
    );
    this.page.refreshLinks();
    const showMore = async () => {
      this.setState("shown", String(4 * this.shown));
      await this.update();
      this.grid.querySelector("tbody")?.children[rows.length]?.querySelector("a")?.focus();
    };
    fill(
      this.footer,
      rows.length === 0 &&
        h("span", { role: "status" }, this.state("search") ? "Nothing matches." : "None."),
      Number(total) > rows.length && [
        `${count(rows.length)} of ${count(total)}`,
        button("Show more", () => void showMore()),
      ],
    );
  }
}

export function table<Row>(page: Page, description: Layout<Row> & { rows: Row[] }): HTMLElement {
  const view = new TableView(page, description, description.rows);
  void view.update();
  return view.element;
}

/** Makes a table of rows that the server searches, sorts and pages. */
export function listing<Row>(page: Page, layout: Layout<Row>, fetch: Fetch<Row>): HTMLElement {
  const view = new TableView(page, layout, fetch);
  return page.deferred(view.update().then(() => view.element));
}
