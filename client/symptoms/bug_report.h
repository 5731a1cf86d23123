// Writes up a reduced source for a compiler's bug tracker.
#pragma once

#include "client/symptoms/probe.h"

namespace dwarfcov {

/// `source` is a file's name in `folder`, where the probe has just found `symptom`. Returns
/// Markdown.
llvm::Expected<std::string> write_bug_report(const Probe &probe, const Symptom &symptom,
                                             const std::string &source, const std::string &folder);

} // namespace dwarfcov
