// Writes a comparison in the formats that the tools of a pipeline read.
#pragma once

#include "dwarfcov/v1/service.pb.h"

namespace dwarfcov {

/// Markdown that fits a pull-request comment, and so a step summary too. Its first line is the
/// same for every run of a series and variant, by which a later run finds the comment to replace.
std::string to_comment(const v1::CompareResponse &response);
std::string to_junit(const v1::CompareResponse &response);
/// SARIF 2.1.0.
std::string to_sarif(const v1::CompareResponse &response);
/// GitLab's code quality report.
std::string to_code_quality(const v1::CompareResponse &response);

} // namespace dwarfcov
