// The audits that a submission can ask for. Each is made in the sandbox, is kept in its unit's
// report, and is added up over the run.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/Support/Error.h"

namespace dwarfcov {

namespace v1 {
class Toolchain;
class UnitTask;
} // namespace v1

struct AuditKind {
  /// The name is also that of an option of `measure`.
  std::string name;
  std::string help;
  bool needs_plugin = false;
};

llvm::ArrayRef<AuditKind> audit_kinds();

llvm::Error check_audits(const std::vector<std::string> &names, const v1::Toolchain &toolchain);

/// Returns the options that the audits of `task` need the plugin to have in stock's compile.
std::vector<std::string> plugin_options_for_audits(const v1::UnitTask &task);

/// Returns the path that the plugin writes its results for `audit` to.
std::string audit_file(const v1::UnitTask &task, const std::string &audit);

} // namespace dwarfcov
