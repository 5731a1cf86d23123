// Attributes the gap in line coverage, the lines that lack a variable, to compiler passes.
//
// The DWARF alone says which lines lack a variable, and the plugin only says whom to blame:
//
//   DWARF: x is missing on 4, 5, 9    plugin: gvn took 4, 5, 7    ->  gvn 4, 5; unexplained 9
//
// So the losses add up to the gap whatever the plugin's model of the compiler gets wrong.
#pragma once

#include "metrics/model/run_report.h"
#include "proto/audit_counts.h"

namespace dwarfcov {

/// Makes the audit "explain". `blames` are the plugin's, or the findings of the units' own audits.
/// The variable that loses the most lines comes first, with its losses in the order of `blames`.
llvm::Expected<v1::Audit> attribute_line_gap(const RunReport &report, const Findings &blames);

/// Makes the audit "calls": the lines on which a stop has a variable, and a backtrace through their
/// call does not. A report only counts calls, so here the plugin also says which lines those are.
llvm::Expected<v1::Audit> attribute_call_gap(const RunReport &report, const Findings &blames);

/// Makes the audit "records" from what the plugin wrote.
v1::Audit audit_records(const Findings &written);
/// The audit of the passes that gave a variable a wrong value.
v1::Audit audit_faults(const Findings &written);

/// Puts the findings of kind "blow-up" first, and sorts by how many useless records a pass added.
void sort_record_findings(v1::Audit &audit);

} // namespace dwarfcov
