#include "metrics/audit/unit_audits.h"

#include "dwarfcov/v1/explain.pb.h"
#include "metrics/audit/amdgpu.h"
#include "metrics/audit/kinds.h"
#include "metrics/audit/pass_blame.h"
#include "metrics/audit/read_json.h"
#include "metrics/codegen/difference.h"
#include "metrics/codegen/divergence.h"
#include "metrics/lint/lint.h"
#include "metrics/score/measure.h"
#include "support/error.h"
#include "support/files.h"
#include "toolchain/flags.h"
#include "toolchain/variants.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/Support/FileSystem.h"

namespace dwarfcov {
namespace {

llvm::Error explain(const v1::UnitTask &task, v1::ObjectReport &stock) {
  v1::PassLog log;
  if (llvm::Error error = read_json(audit_file(task, "explain"), log))
    return error;
  llvm::Expected<RunReport> unit = RunReport::merge({std::make_shared<v1::ObjectReport>(stock)});
  if (!unit)
    return unit.takeError();
  if (llvm::Error error = attribute_line_gap(*unit, log.losses()).moveInto(*stock.add_audits()))
    return error;
  if (llvm::Error error =
          attribute_call_gap(*unit, log.call_losses()).moveInto(*stock.add_audits()))
    return error;
  *stock.add_audits() = audit_records(log.records());
  *stock.add_audits() = audit_faults(log.faults());
  return llvm::Error::success();
}

/// Tells whether a command compiles `object` itself. A tracker's object comes from stock's command.
bool has_own_command(const v1::UnitTask &task, const std::string &object) {
  return llvm::any_of(task.commands(), [&](const v1::Arguments &command) {
    return llvm::is_contained(command.words(), object);
  });
}

class CodegenCheck {
public:
  CodegenCheck(const v1::UnitTask &task, RunCompiler run_compiler)
      : task(task), run_compiler(run_compiler) {}

  /// Both sides are written to one path, since --coverage puts that path into the object.
  llvm::Expected<v1::Audit> run(const std::string &stock) {
    object = stock;
    std::string with_debug_info = audit_file(task, "check-codegen");
    if (std::error_code error = llvm::sys::fs::rename(stock, with_debug_info))
      return llvm::createFileError(stock, error);
    // Later audits read stock's object where it was.
    llvm::scope_exit put_back([&] { std::rename(with_debug_info.c_str(), stock.c_str()); });
    if (is_ir() && task.plugin().empty())
      return llvm::createStringError(
          "only a clang that loads the plugin can compile IR without its debug info");
    if (llvm::Error error = compile(without_debug_info()))
      return within("without -g", std::move(error));
    llvm::Expected<v1::Audit> audit = compare_code(object, with_debug_info);
    if (!audit || !audit->failed() || task.plugin().empty())
      return audit;
    v1::CodeTrace without, with;
    if (llvm::Error error = trace(without_debug_info(), without))
      return error;
    if (llvm::Error error = trace({}, with))
      return error;
    name_diverging_passes(without, with, *audit);
    return audit;
  }

private:
  bool is_ir() const {
    return task.plain_command().words().rbegin()[1] == language_name(Language::ir);
  }

  /// IR brings its debug info along, whatever -g says.
  std::vector<std::string> without_debug_info() const {
    return is_ir() ? plugin_flags(task.plugin(), {"-dwarfcov-strip-debug-info"})
                   : std::vector<std::string>{"-g0"};
  }

  llvm::Error compile(const std::vector<std::string> &flags) {
    std::vector<std::string> command(task.plain_command().words().begin(),
                                     task.plain_command().words().end());
    llvm::append_range(command, flags);
    command.insert(command.end(), {"-o", object});
    return run_compiler(command);
  }

  llvm::Error trace(std::vector<std::string> flags, v1::CodeTrace &result) {
    std::string path = audit_file(task, "code-trace");
    llvm::append_range(flags, plugin_flags(task.plugin(), {"-dwarfcov-code-trace=" + path}));
    if (llvm::Error error = compile(flags))
      return within("while looking for the pass that changes the code", std::move(error));
    return read_json(path, result);
  }

  const v1::UnitTask &task;
  RunCompiler run_compiler;
  std::string object;
};

} // namespace

llvm::Error audit_unit(const v1::UnitTask &task, RunCompiler run_compiler, v1::UnitOutput &output) {
  const LintOptions in_sandbox = {.reader = {.source_root = "/src"},
                                  .system_root = sandbox_system_root};
  auto wants = [&](const char *audit) { return llvm::is_contained(task.audits(), audit); };
  for (auto [object, report] : llvm::zip(task.objects(), *output.mutable_reports())) {
    bool is_stock = object.variant() == stock_variant;
    if (report.architecture() == "amdgcn" && !task.plugin().empty() &&
        has_own_command(task, object.path()))
      if (llvm::Error error = audit_amdgpu(object.path()).moveInto(*report.add_audits()))
        return error;
    if (is_stock && wants("explain"))
      if (llvm::Error error = explain(task, report))
        return error;
    if (is_stock && wants("check-codegen"))
      if (llvm::Error error =
              CodegenCheck(task, run_compiler).run(object.path()).moveInto(*report.add_audits()))
        return error;
    // A build without -g has nothing to lint.
    if (wants("lint") && (object.variant() != build_variant || !report.source().empty()))
      if (llvm::Error error = lint_file(object.path(), in_sandbox).moveInto(*report.add_audits()))
        return error;
  }
  return llvm::Error::success();
}

} // namespace dwarfcov
