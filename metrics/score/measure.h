// Measures the objects that the variants of one translation unit were compiled to.
#pragma once

#include "dwarfcov/v1/report.pb.h"
#include "llvm/Support/Error.h"

#include <string>
#include <vector>

namespace dwarfcov {

/// This rises when the same object would score differently. A series holds one version.
constexpr int metric_version = 3;

struct VariantObject {
  std::string variant;
  std::string path;
};

/// The sandbox shows the system's files below this folder, so /host/usr/x.h is reported as
/// /usr/x.h.
constexpr const char *sandbox_system_root = "/host";

/// Returns the path for -dwarfcov-assigned-lines to write to. If stock's object has no such file, a
/// variable counts as assigned after its declaration.
inline std::string assigned_lines_beside(const std::string &object) { return object + ".assigned"; }

/// Measures the variants of one unit, which must include `stock`, and returns a report for each,
/// in order. A variant with stock's code is scored over the union of its scopes and stock's.
/// `build` is scored by itself, as `analyze` would, unless its object is stock's.
/// File names are normalized, and those below `source_root` are made relative to it.
llvm::Expected<std::vector<v1::ObjectReport>>
measure_variants(const std::vector<VariantObject> &objects, const std::string &source_root);

} // namespace dwarfcov
