// Draws line charts over commits and histograms, with Chart.js in the page's colours.

import {
  BarController,
  BarElement,
  CategoryScale,
  Chart,
  type ChartConfiguration,
  LinearScale,
  LineController,
  LineElement,
  type Plugin,
  PointElement,
  Tooltip,
} from "chart.js";

import type { Totals } from "generated/messages";
import { type Commit, describeCommit } from "./commits";
import { h } from "./dom";
import type { Page } from "./page";
import { legend, swatch } from "./widgets";
import { shortCommit } from "./wording";

Chart.register(
  BarController,
  BarElement,
  CategoryScale,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
);
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.font.family = "system-ui, sans-serif";

/** Returns the colour of a CSS variable, since a canvas cannot use the variable itself. */
function resolve(variable: string): string {
  const probe = document.body.appendChild(h("i", { style: `color: var(${variable})` }));
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

function draw<Type extends "line" | "bar">(
  page: Page,
  label: string,
  config: ChartConfiguration<Type>,
) {
  Chart.defaults.color = resolve("--muted");
  Chart.defaults.borderColor = resolve("--border");
  const canvas = h("canvas", { role: "img", "aria-label": label });
  const frame = h("div", { class: "chart" }, canvas);
  const chart = new Chart(canvas, config);
  // The old view stays on screen while the next one loads.
  page.onLeave(() => setTimeout(() => chart.destroy(), 10_000));
  return { frame, chart };
}

export interface Line {
  name: string;
  colour: string;
  /** A point is drawn hollow where this variant's run was partial. */
  variant: string;
  value: (commit: Commit) => number;
}

export interface Mark {
  index: number;
  kind: "regression" | "change";
}

export interface CommitChart {
  label: string;
  commits: Commit[];
  lines: Line[];
  format: (value: number) => string;
  open: (commit?: string) => void;
  zoom?: (first?: string, last?: string) => void;
}

/** Draws the marks, the cursor and the range being chosen. */
function overlay(marks: Mark[], range: () => [number, number] | undefined): Plugin<"line"> {
  const [loss, muted, accent] = [resolve("--loss"), resolve("--muted"), resolve("--accent")];
  return {
    id: "overlay",
    beforeDatasetsDraw({ ctx, chartArea: { top, height }, scales, tooltip }) {
      const x = (index: number) => scales.x?.getPixelForValue(index) ?? 0;
      const verticalLine = (index: number, colour: string, dash: number[]) => {
        ctx.strokeStyle = colour;
        ctx.setLineDash(dash);
        ctx.stroke(new Path2D(`M${x(index)} ${top}v${height}`));
      };
      ctx.save();
      for (const { index, kind } of marks) {
        if (kind === "change") verticalLine(index, muted, [4, 4]);
        else verticalLine(index, loss, []);
        ctx.fillStyle = loss;
        if (kind === "regression") ctx.fill(new Path2D(`M${x(index) - 6} ${top - 9}h12l-6 9z`));
      }
      const active = tooltip?.getActiveElements()[0];
      if (active) verticalLine(active.index, accent, []);
      const chosen = range();
      if (chosen) {
        ctx.globalAlpha = 0.15;
        ctx.fillStyle = accent;
        ctx.fillRect(x(chosen[0]), top, x(chosen[1]) - x(chosen[0]), height);
      }
      ctx.restore();
    },
  };
}

/** A click or Enter opens a commit; a drag, or Shift with the arrows and then Enter, zooms. */
export function commitChart(page: Page, spec: CommitChart) {
  const marks: Mark[] = [];
  const { commits } = spec;
  const lines = spec.lines.map((line) => ({ ...line, values: commits.map(line.value) }));
  const last = commits.length - 1;
  let cursor = last;
  let rangeStart: number | undefined;
  const range = (): [number, number] | undefined =>
    rangeStart === undefined || rangeStart === cursor
      ? undefined
      : [Math.min(rangeStart, cursor), Math.max(rangeStart, cursor)];

  const hollow = resolve("--surface");
  const { frame, chart } = draw(page, spec.label, {
    type: "line",
    data: {
      labels: commits.map(({ id }) => shortCommit(id)),
      datasets: lines.map(({ name, colour, variant, values }) => {
        const partial = commits.map(({ points }) => points.get(variant)?.partial);
        const solid = resolve(colour);
        return {
          label: name,
          data: values,
          borderColor: solid,
          backgroundColor: solid,
          borderWidth: 2,
          pointBackgroundColor: partial.map((isPartial) => (isPartial ? hollow : solid)),
          pointRadius: partial.map((isPartial) => (isPartial ? 5 : last < 60 ? 2 : 0)),
          spanGaps: true,
        };
      }),
    },
    options: {
      layout: { padding: { top: 10 } },
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          offset: last < 8,
          grid: { display: false },
          ticks: { maxRotation: 0, autoSkipPadding: 24 },
        },
        y: { grace: "5%", ticks: { callback: (value) => spec.format(Number(value)) } },
      },
      plugins: {
        tooltip: {
          itemSort: (a, b) => b.parsed.y - a.parsed.y,
          callbacks: {
            title: ([item]) => describeCommit(commits[item?.dataIndex ?? 0]),
            label: (item) => ` ${item.dataset.label ?? ""}  ${spec.format(item.parsed.y)}`,
          },
        },
      },
    },
    plugins: [overlay(marks, range)],
  });

  const { canvas } = chart;
  const liveRegion = frame.appendChild(
    h("span", { class: "visually-hidden", "aria-live": "polite" }),
  );
  const moveTo = (index: number) => {
    cursor = Math.max(0, Math.min(last, index));
    const active = lines.flatMap(({ values }, datasetIndex) =>
      Number.isNaN(values[cursor]) ? [] : [{ datasetIndex, index: cursor }],
    );
    chart.tooltip?.setActiveElements(active, { x: 0, y: 0 });
    chart.render();
  };
  const openOrZoom = () => {
    const chosen = range();
    rangeStart = undefined;
    if (chosen) spec.zoom?.(...chosen.map((index) => commits[index]?.id));
    else spec.open(commits[cursor]?.id);
  };
  const follow = (event: PointerEvent) =>
    moveTo(chart.scales.x?.getValueForPixel(event.offsetX) ?? 0);
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    follow(event);
    rangeStart = cursor;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (rangeStart !== undefined && spec.zoom) follow(event);
  });
  canvas.addEventListener("pointerup", () => {
    if (rangeStart !== undefined) openOrZoom();
  });
  canvas.addEventListener("pointercancel", () => (rangeStart = undefined));
  canvas.tabIndex = 0;
  canvas.dataset.focus = spec.label;
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last }[event.key];
    if (event.key === "Enter") openOrZoom();
    if (step === undefined || event.altKey) return;
    event.preventDefault();
    rangeStart = event.shiftKey && spec.zoom ? (rangeStart ?? cursor) : undefined;
    moveTo(cursor + step);
    const values = lines.map((line) => `${line.name} ${spec.format(line.values[cursor] ?? NaN)}`);
    liveRegion.textContent = [...describeCommit(commits[cursor]), ...values].join(", ");
  });

  const mark = (added: Mark) => {
    marks.push(added);
    if (!page.hasLeft) chart.render();
  };
  return { element: frame, mark };
}

const buckets = ["0", ...Array.from({ length: 10 }, (_, tenth) => `<${10 * tenth + 10}`), "100"];

/** Draws a histogram of source variables by their byte coverage. */
export function histogram(page: Page, sides: { name: string; colour: string; totals?: Totals }[]) {
  const descriptions = sides.map(
    ({ name, totals }) =>
      `${name}: ${buckets.map((bucket, index) => `${bucket}% ${totals?.histogram[index] ?? 0}`).join(", ")}`,
  );
  const { frame } = draw(page, `Variables by byte coverage. ${descriptions.join(". ")}`, {
    type: "bar",
    data: {
      labels: buckets,
      datasets: sides.map(({ name, colour, totals }) => ({
        label: name,
        data: totals?.histogram.map(Number) ?? [],
        backgroundColor: resolve(colour),
        borderRadius: 2,
      })),
    },
    options: {
      interaction: { mode: "index", intersect: false },
      scales: {
        x: {
          grid: { display: false },
          ticks: { autoSkip: false, font: { size: 10 } },
          title: { display: true, text: "% of its scope that is covered", padding: 0 },
        },
        y: { ticks: { precision: 0 } },
      },
    },
  });
  frame.classList.add("low");
  const swatches = sides.map(({ name, colour }) => swatch(colour, name));
  return [frame, sides.length > 1 && legend(swatches)];
}
