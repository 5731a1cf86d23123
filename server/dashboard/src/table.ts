// A table that sorts and searches, and keeps both in the URL.

import type { Int64 } from "generated/messages";
import { maxPage } from "./api";
import { button, type Child, fill, h } from "./dom";
import { errorNotice, type Page } from "./page";
import { count } from "./wording";

export interface Column<Row> {
  title: string;
  /** The value that the column sorts by. Text is searched too, and numbers align right. */
  value?: (row: Row) => string | number;
  /** The content of a cell, which is by default the value. */
  cell?: (row: Row) => Child;
  meaning?: string;
  class?: string;
}

export interface Rows<Row> {
  rows: Row[];
  /** The length of the whole list, which exceeds that of `rows` if the server cut it. */
  total?: Int64 | number;
}

export interface Table<Row> extends Rows<Row> {
  /** Labels the table for screen readers, and prefixes its parameters in the URL. */
  name: string;
  columns: Column<Row>[];
  /** Fetches matching rows from the server, so that a search also covers rows that were cut. */
  fetch?: (search: string, size: number) => Promise<Rows<Row>>;
  shown?: number;
  searchable?: boolean;
}

/** How many rows to ask the server for at first. */
export const firstFetchSize = 500;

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
  readonly element: HTMLElement;
  private readonly body = h("tbody");
  private readonly footer = h("div", { class: "table-footer" });
  private readonly headers: HTMLElement[];
  private readonly numeric: boolean[];
  private readonly searchesServer: boolean;
  private loaded: Rows<Row>;
  private shown: number;
  private fetches = 0;

  constructor(
    private readonly page: Page,
    private readonly table: Table<Row>,
  ) {
    const first = table.rows[0];
    this.loaded = table;
    this.shown = table.shown ?? 25;
    this.searchesServer = table.fetch !== undefined && this.isCut;
    this.numeric = table.columns.map(({ value }) => !!first && typeof value?.(first) === "number");
    this.headers = table.columns.map((column, index) => this.header(column, index));
    const grid = h(
      "table",
      { "aria-label": table.name },
      h("thead", {}, h("tr", {}, this.headers)),
      this.body,
    );
    const scroller = h("div", { class: "scroller" }, grid);
    this.element = h(
      "div",
      {},
      table.searchable !== false && this.searchBox(),
      scroller,
      this.footer,
    );
    this.draw();
    if (this.searchesServer && this.state("search")) this.fetch(firstFetchSize);
  }

  private get isCut(): boolean {
    return this.loaded.rows.length < Number(this.loaded.total);
  }

  private state(name: "search" | "sort"): string {
    return this.page.get(`${this.table.name}.${name}`);
  }

  private setState(name: "search" | "sort", value: string): void {
    this.page.updateUrl({ [`${this.table.name}.${name}`]: value });
  }

  private classOf(index: number): string {
    return `${this.table.columns[index]?.class ?? ""} ${this.numeric[index] ? "number" : ""}`;
  }

  private header({ title, value, meaning }: Column<Row>, index: number): HTMLElement {
    const sort = () => {
      const [first, second] = this.numeric[index] ? [`-${title}`, title] : [title, `-${title}`];
      this.setState("sort", this.state("sort") === first ? second : first);
      this.draw();
    };
    const attributes = { scope: "col", title: meaning, class: this.classOf(index) };
    return h("th", attributes, value ? button(title, sort) : title);
  }

  private searchBox(): HTMLElement {
    const label = `Search ${this.table.name}`;
    const input = h("input", { type: "search", placeholder: label, "aria-label": label });
    input.value = this.state("search");
    let timer = 0;
    input.addEventListener("input", () => {
      this.setState("search", input.value);
      clearTimeout(timer);
      if (this.searchesServer) timer = setTimeout(() => this.fetch(firstFetchSize), 150);
      else this.draw();
    });
    return input;
  }

  private fetch(size: number): void {
    const ownFetch = ++this.fetches;
    this.element.ariaBusy = "true";
    const settle = (show: () => void) => {
      if (ownFetch !== this.fetches) return;
      this.element.ariaBusy = null;
      show();
    };
    this.table.fetch?.(this.state("search"), size).then(
      (loaded) =>
        settle(() => {
          this.loaded = loaded;
          this.draw();
        }),
      (error: unknown) => settle(() => fill(this.footer, errorNotice(error))),
    );
  }

  private matching(): Row[] {
    const words = this.state("search").toLowerCase().split(" ").filter(Boolean);
    if (this.searchesServer || words.length === 0) return this.loaded.rows;
    return this.loaded.rows.filter((row) => {
      const values = this.table.columns.map(({ value }) => value?.(row));
      const text = values
        .filter((value) => typeof value === "string")
        .join(" ")
        .toLowerCase();
      return words.every((word) => text.includes(word));
    });
  }

  private draw(): void {
    const { columns } = this.table;
    const descending = this.state("sort").startsWith("-");
    const by = columns.find(({ title }) => title === this.state("sort").replace(/^-/, ""));
    const rows = by?.value
      ? sorted(this.matching(), by.value, descending ? -1 : 1)
      : this.matching();
    this.headers.forEach((header, index) => {
      header.ariaSort = columns[index] !== by ? null : descending ? "descending" : "ascending";
    });
    const cells = (row: Row) =>
      columns.map(({ cell, value }, index) => {
        const plain = value?.(row);
        const content = cell ? cell(row) : typeof plain === "number" ? count(plain) : plain;
        return h("td", { class: this.classOf(index) }, content);
      });
    fill(
      this.body,
      rows.slice(0, this.shown).map((row) => h("tr", {}, cells(row))),
    );
    this.drawFooter(rows.length);
  }

  private drawFooter(matches: number): void {
    const { rows, total = 0 } = this.loaded;
    const showMore = () => {
      const next = this.shown;
      this.shown *= 4;
      this.draw();
      this.body.children[next]?.querySelector("a")?.focus();
    };
    fill(
      this.footer,
      matches === 0 &&
        h("span", { role: "status" }, this.state("search") ? "Nothing matches." : "None."),
      matches > this.shown && [
        `${count(this.shown)} of ${count(matches)}`,
        button("Show more", showMore),
      ],
      this.isCut &&
        h("span", {}, `Sorting sees the first ${count(rows.length)} of ${count(total)}.`),
      this.isCut &&
        this.table.fetch &&
        rows.length < maxPage &&
        button("Load more", () => this.fetch(Math.min(maxPage, rows.length * 4))),
    );
  }
}

export function table<Row>(page: Page, description: Table<Row>): HTMLElement {
  return new TableView(page, description).element;
}
