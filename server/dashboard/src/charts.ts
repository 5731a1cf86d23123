// Chart.js, in the page's colours: lines over commits, and histograms.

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

import { h } from "./dom";
import type { Totals } from "./messages";
import type { Page } from "./page";
import { swatch } from "./widgets";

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

/** A canvas cannot use the style sheet's variables, so it is told what they come to. */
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
  Chart.defaults.borderColor = resolve("--rule");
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
  values: number[];
  /** Per commit: the run was partial, which is drawn hollow. */
  partial?: boolean[];
}

export interface Mark {
  index: number;
  kind: "regression" | "change";
}

export interface CommitChart {
  label: string;
  commits: string[];
  lines: Line[];
  format: (value: number) => string;
  /** What to say of a commit, a line each. */
  describe: (index: number) => string[];
  open: (index: number) => void;
  zoom?: (first: number, last: number) => void;
}

/** Draws the marks, the cursor and the range being chosen. */
function overlay(marks: Mark[], range: () => [number, number] | undefined): Plugin<"line"> {
  const [bad, quiet, accent] = [resolve("--loss"), resolve("--muted"), resolve("--accent")];
  return {
    id: "overlay",
    beforeDatasetsDraw({ ctx, chartArea: { top, height }, scales, tooltip }) {
      const x = (index: number) => scales.x?.getPixelForValue(index) ?? 0;
      const rule = (index: number, colour: string, dash: number[]) => {
        ctx.strokeStyle = colour;
        ctx.setLineDash(dash);
        ctx.stroke(new Path2D(`M${x(index)} ${top}v${height}`));
      };
      ctx.save();
      for (const { index, kind } of marks) {
        if (kind === "change") rule(index, quiet, [4, 4]);
        else rule(index, bad, []);
        ctx.fillStyle = bad;
        if (kind === "regression") ctx.fill(new Path2D(`M${x(index) - 6} ${top - 9}h12l-6 9z`));
      }
      const active = tooltip?.getActiveElements()[0];
      if (active) rule(active.index, accent, []);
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
  const last = spec.commits.length - 1;
  let cursor = last;
  let anchor: number | undefined;
  const range = (): [number, number] | undefined =>
    anchor === undefined || anchor === cursor
      ? undefined
      : [Math.min(anchor, cursor), Math.max(anchor, cursor)];

  const paper = resolve("--paper");
  const { frame, chart } = draw(page, spec.label, {
    type: "line",
    data: {
      labels: spec.commits,
      datasets: spec.lines.map(({ name, colour, values, partial }) => {
        const ink = resolve(colour);
        return {
          label: name,
          data: values,
          borderColor: ink,
          backgroundColor: ink,
          borderWidth: 2,
          pointBackgroundColor: values.map((_, index) => (partial?.[index] ? paper : ink)),
          pointRadius: values.map((_, index) => (partial?.[index] ? 5 : last < 60 ? 2 : 0)),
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
            title: ([item]) => spec.describe(item?.dataIndex ?? 0),
            label: (item) => ` ${item.dataset.label ?? ""}  ${spec.format(item.parsed.y)}`,
          },
        },
      },
    },
    plugins: [overlay(marks, range)],
  });

  const { canvas } = chart;
  const spoken = frame.appendChild(h("span", { class: "unseen", "aria-live": "polite" }));
  const moveTo = (index: number) => {
    cursor = Math.max(0, Math.min(last, index));
    const active = spec.lines.flatMap(({ values }, datasetIndex) =>
      Number.isNaN(values[cursor]) ? [] : [{ datasetIndex, index: cursor }],
    );
    chart.tooltip?.setActiveElements(active, { x: 0, y: 0 });
    chart.render();
  };
  const act = () => {
    const chosen = range();
    anchor = undefined;
    if (chosen) spec.zoom?.(...chosen);
    else spec.open(cursor);
  };
  const follow = (event: PointerEvent) =>
    moveTo(chart.scales.x?.getValueForPixel(event.offsetX) ?? 0);
  canvas.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    follow(event);
    anchor = cursor;
    canvas.setPointerCapture(event.pointerId);
  });
  canvas.addEventListener("pointermove", (event) => {
    if (anchor !== undefined && spec.zoom) follow(event);
  });
  canvas.addEventListener("pointerup", () => {
    if (anchor !== undefined) act();
  });
  canvas.addEventListener("pointercancel", () => (anchor = undefined));
  canvas.tabIndex = 0;
  canvas.dataset.focus = spec.label;
  canvas.addEventListener("keydown", (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -last, End: last }[event.key];
    if (event.key === "Enter") act();
    if (step === undefined || event.altKey) return;
    event.preventDefault();
    anchor = event.shiftKey && spec.zoom ? (anchor ?? cursor) : undefined;
    moveTo(cursor + step);
    const values = spec.lines.map(
      (line) => `${line.name} ${spec.format(line.values[cursor] ?? NaN)}`,
    );
    spoken.textContent = [...spec.describe(cursor), ...values].join(", ");
  });

  const mark = (added: Mark) => {
    marks.push(added);
    if (!page.left) chart.render();
  };
  return { element: frame, mark };
}

const buckets = ["0", ...Array.from({ length: 10 }, (_, tenth) => `<${10 * tenth + 10}`), "100"];

/** Source variables by their byte coverage. */
export function histogram(page: Page, sides: { name: string; colour: string; totals: Totals }[]) {
  const spoken = sides.map(
    ({ name, totals }) =>
      `${name}: ${buckets.map((bucket, index) => `${bucket}% ${totals.histogram[index] ?? 0}`).join(", ")}`,
  );
  const { frame } = draw(page, `Variables by byte coverage. ${spoken.join(". ")}`, {
    type: "bar",
    data: {
      labels: buckets,
      datasets: sides.map(({ name, colour, totals }) => ({
        label: name,
        data: totals.histogram.map(Number),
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
  const legend = sides.map(({ name, colour }) => swatch(colour, name));
  return [frame, sides.length > 1 && h("p", { class: "legend" }, legend)];
}
