// The columns that tables of coverage share.

import type { Totals } from "generated/messages";
import { metrics } from "./metrics";
import type { Column } from "./table";
import { change, kindBar, sourcePosition } from "./widgets";
import { percent } from "./wording";

export function percentColumn<Row>(title: string, value: (row: Row) => number): Column<Row> {
  return { title, value, cell: (row) => percent(value(row)) };
}

export function changeColumn<Row>(
  title: string,
  value: (row: Row) => number,
  digits = 2,
): Column<Row> {
  return { title, value, cell: (row) => change(value(row), digits) };
}

export const declaredColumn = {
  title: "Declared",
  key: "place",
  class: "muted place optional",
  value: sourcePosition,
};

export function coverageColumns<Row extends { totals?: Totals }>(): Column<Row>[] {
  return [
    { title: "Locations by kind", class: "bars", cell: (row) => kindBar(row.totals) },
    ...metrics.map(({ id, title, meaning, of }) => ({
      ...percentColumn(title, (row: Row) => of(row.totals)),
      key: id,
      meaning,
    })),
  ];
}
