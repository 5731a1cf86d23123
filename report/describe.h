// Lays out each command's result as a document for people.
#pragma once

#include "dwarfcov/v1/service.pb.h"
#include "report/document.h"

namespace dwarfcov {

namespace v1 {
class AuditReport;
class Backtrace;
class DeleteResponse;
class Diagnosis;
class ExpireResponse;
class Explanation;
class ListTokensResponse;
class RenameResponse;
class TargetRuns;
} // namespace v1

/// Shows the run's variants side by side.
Document describe(const v1::Run &run);
/// Shows each variant's gain on each target.
Document describe(const v1::TargetRuns &targets);
Document describe(const v1::Backtrace &backtrace);
/// Gives a file's contents, or nothing if they are not at hand.
using SourceReader = std::function<std::string(const std::string &file)>;
/// `matching` has the totals of every variable that matches the filter, listed or not.
Document describe(const v1::Overview &overview, const v1::Totals &matching,
                  const SourceReader &read_source);
Document describe(const v1::Trend &trend);
/// Shows the trend of a selection, and marks where it fell.
Document describe(const v1::Trend &trend, const v1::Filter &selection);
/// Shows the counts of one audit over the commits.
Document describe(const v1::Trend &trend, const std::string &audit);
Document describe(const v1::Explanation &explanation);
Document describe(const v1::AuditReport &report);
Document describe(const v1::CompareResponse &response);
Document describe(const v1::Bisection &bisection);
Document describe(const v1::ListTokensResponse &tokens);
Document describe(const v1::ExpireResponse &expired);
Document describe(const v1::DeleteResponse &deleted);
Document describe(const v1::RenameResponse &renamed);
Document describe(const v1::Diagnosis &diagnosis);

} // namespace dwarfcov
