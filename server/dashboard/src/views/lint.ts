// Lint runs on every variant, so its counts read best side by side.
// docs/guides/verify.md has the rules.

import type { Audit } from "generated/messages";
import { type Child, h } from "../dom";
import { countOf } from "../metrics";
import type { Page } from "../page";
import { table } from "../table";
import { code, muted, section } from "../widgets";
import { count } from "../wording";

interface VariantAudit {
  variant: string;
  audit: Audit;
}

const rules = Object.entries({
  "stack-pointer": "A stack location holds across a change of its base register",
  "clobbered-register": "A location reads a caller-saved register across a call",
  "call-site-value": "A call-site value reads a caller-saved register",
  range: "A range leaves its function, or ends before it begins",
  malformed: "An expression cannot be evaluated",
  "dead-address": "An address points into code that BOLT has moved away",
});

export function lintSummary(page: Page, rows: VariantAudit[], chosen: VariantAudit): Child {
  const undecoded = countOf(chosen.audit, "undecoded-functions");
  return section(
    "Locations that cannot be right",
    "Findings of each kind. Choose a variant to list them.",
    table(page, {
      name: "lint",
      rows,
      searchable: false,
      columns: [
        {
          title: "Variant",
          cell: (row) => {
            const href = page.with({ audit: "lint", variant: row.variant });
            return h("a", { href, "aria-current": row === chosen }, code(row.variant));
          },
        },
        ...rules.map(([title, meaning]) => ({
          title,
          meaning,
          class: "number",
          cell: ({ audit }: VariantAudit) => {
            const found = countOf(audit, title);
            return h("span", { class: found ? "loss" : "muted" }, count(found));
          },
        })),
        {
          title: "Locations checked",
          class: "number",
          cell: (row) => count(countOf(row.audit, "locations")),
        },
      ],
    }),
    undecoded > 0 &&
      h("p", {}, muted(`Functions whose code could not be checked: ${count(undecoded)}.`)),
  );
}
