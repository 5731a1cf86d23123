#include "metrics/audit/amdgpu.h"

#include "dwarfcov/v1/amdgpu.pb.h"
#include "metrics/object/input.h"
#include "metrics/object/read_error.h"
#include "proto/audit_counts.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FormatVariadic.h"

namespace dwarfcov {
namespace {

using Function = v1::AmdgpuFunction;

/// Lists each range of addresses with where the return address lives, and under it its returns.
void list_homes(const Function &function, v1::Finding &finding) {
  auto return_site = function.returns().begin();
  for (const Function::Home &home : function.homes()) {
    finding.add_listing(llvm::formatv("[{0:x4}, {1:x4})  {2}", home.begin(), home.end(),
                                      home.place().empty() ? "unknown" : home.place()));
    for (; return_site != function.returns().end() && return_site->address() < home.end();
         ++return_site)
      finding.add_listing(llvm::formatv(
          "  {0:x4} {1} {2}: {3}", return_site->address(),
          return_site->is_tail_call() ? "tail call hands on" : "returns through",
          return_site->through(), return_site->is_proven() ? "proven" : "NOT PROVEN"));
  }
}

template <class Counted>
void add_counts(Counted &counted, llvm::ArrayRef<const Function *> functions) {
  uint64_t scalars = 0, vectors = 0, accumulators = 0, returns = 0, proven = 0, moved = 0;
  for (const Function *function : functions) {
    scalars += function->scalar_registers();
    vectors += function->vector_registers();
    accumulators += function->accumulation_registers();
    for (const Function::Return &return_site : function->returns()) {
      ++returns;
      proven += return_site.is_proven();
      moved += return_site.through() != "s[30:31]";
    }
  }
  add_count(counted, "sgprs", scalars);
  add_count(counted, "vgprs", vectors);
  add_count(counted, "agprs", accumulators);
  add_count(counted, "returns", returns);
  add_count(counted, "proven", proven);
  add_count(counted, "moved", moved);
}

} // namespace

llvm::Expected<v1::Audit> audit_amdgpu(const std::string &object) try {
  // An object without functions has no such section, and so an empty report.
  v1::AmdgpuReport report;
  if (!report.ParseFromString(
          section_contents(*open_object(object).file, ".dwarfcov.amdgpu").str()))
    return llvm::createStringError("the section .dwarfcov.amdgpu is not the plugin's");
  v1::Audit audit;
  audit.set_name("amdgpu");
  std::vector<const Function *> functions;
  std::map<int, uint64_t> bytes_by_home;
  for (const Function &function : report.functions()) {
    functions.push_back(&function);
    v1::Finding &finding = *audit.add_findings();
    finding.set_kind(function.is_kernel() ? "kernel" : "function");
    finding.set_linkage_name(function.linkage_name());
    finding.set_function(llvm::demangle(function.linkage_name()));
    add_counts(finding, &function);
    list_homes(function, finding);
    for (const Function::Home &home : function.homes())
      bytes_by_home[home.kind()] += home.end() - home.begin();
  }
  add_count(audit, "functions", functions.size());
  add_counts(audit, functions);
  for (int kind : llvm::seq(int{Function::Home::Kind_ARRAYSIZE}))
    add_count(audit, "home_bytes/" + llvm::StringRef(Function::Home::Kind_Name(kind)).lower(),
              bytes_by_home[kind]);
  return audit;
} catch (const ReadError &failure) {
  return llvm::createStringError(failure.what());
}

} // namespace dwarfcov
