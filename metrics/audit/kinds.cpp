#include "metrics/audit/kinds.h"

#include "dwarfcov/v1/job.pb.h"
#include "support/installation.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {

llvm::ArrayRef<AuditKind> audit_kinds() {
  static const AuditKind kinds[] = {
      {"explain", "Also record which pass lost each variable, and which added useless records",
       true},
      {"check-codegen", "Also check that -g does not change the code"},
      {"lint", "Also record each variant's locations that cannot be right"},
  };
  return kinds;
}

llvm::Error check_audits(const std::vector<std::string> &names, const v1::Toolchain &toolchain) {
  for (const std::string &name : names) {
    const AuditKind *kind =
        llvm::find_if(audit_kinds(), [&](const AuditKind &known) { return known.name == name; });
    if (kind == audit_kinds().end())
      return llvm::createStringError(
          "unknown audit '" + name + "'; choose from " +
          llvm::join(llvm::map_range(audit_kinds(), std::mem_fn(&AuditKind::name)), ", "));
    if (kind->needs_plugin && !toolchain.loads_plugin())
      return llvm::createStringError(name + " needs the plugin, which is for " +
                                     std::string(plugin_compilers) +
                                     ", and "
                                     "toolchain '" +
                                     toolchain.name() + "' is " + toolchain.version());
  }
  return llvm::Error::success();
}

std::vector<std::string> plugin_options_for_audits(const v1::UnitTask &task) {
  std::vector<std::string> options;
  if (llvm::is_contained(task.audits(), "explain"))
    options.push_back("-dwarfcov-explain=" + audit_file(task, "explain"));
  return options;
}

std::string audit_file(const v1::UnitTask &task, const std::string &audit) {
  return task.output_directory() + "/" + audit + ".audit";
}

} // namespace dwarfcov
