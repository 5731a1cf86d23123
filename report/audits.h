// Describes audits for people. An audit without a layout of its own prints as a plain table.
#pragma once

#include "dwarfcov/v1/explain.pb.h"
#include "report/document.h"

namespace dwarfcov {

/// Fills in the gap and the passes from the counts of the audit "explain".
void rank_passes(const v1::Audit &audit, v1::Explanation &explanation);
/// Adds the losses of the first `limit` variables among the audit's findings, or of all for 0.
void group_losses_by_variable(const v1::Audit &audit, uint64_t limit, v1::Explanation &explanation);

void add_losses(Document &document, const v1::Explanation &explanation);
void add_record_growth(Document &document, const v1::Audit &records);

/// Adds one line for each audit of each variant.
void add_audit_summaries(Document &document, const v1::Run &run);
/// Adds what each no-PASS variant shows about its pass.
void add_disabled_passes(Document &document, const v1::Run &run, const v1::VariantResult &stock);

/// Starts a document with the run's heading, and a warning unless the run is complete.
Document start_describing(const v1::Run &run);

} // namespace dwarfcov
