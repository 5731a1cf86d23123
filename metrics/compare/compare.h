// Compares two runs, or two variants of one, by matched variables.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "metrics/compare/source_lines.h"

namespace dwarfcov {

/// Tells whether a function counts. It gets the function on each side, or null where it is absent.
using FunctionChoice =
    llvm::function_ref<bool(const RunReport::Function *base, const RunReport::Function *head)>;

/// Lists at most `max_changes` losses and as many gains; the scores and counts cover all of them.
llvm::Expected<v1::Comparison> compare_reports(const RunReport &base, const RunReport &head,
                                               const v1::Filter &filter, size_t max_changes);
/// The same with the source text, by which an edited function is compared line by line. Reads the
/// request's filter, and what it says of the lists.
llvm::Expected<v1::Comparison> compare_reports(SourceLines &base, SourceLines &head,
                                               const v1::CompareRequest &request,
                                               FunctionChoice counts);

} // namespace dwarfcov
