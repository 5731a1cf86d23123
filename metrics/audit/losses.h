// The gap of line coverage, pass by pass.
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

/// The audit "explain". `blames` are the plugin's, or the findings of the units' own audits. The
/// variable that loses the most lines comes first, with its losses in the order of `blames`.
llvm::Expected<v1::Audit> account_for_gap(const RunReport &report, const Findings &blames);

/// The audit "records", from what the plugin wrote.
v1::Audit audit_records(const Findings &written);
/// Blow-ups first, and then by how many useless records a pass added.
void sort_record_findings(v1::Audit &audit);

} // namespace dwarfcov
