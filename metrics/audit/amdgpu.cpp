#include "metrics/audit/amdgpu.h"

#include "dwarfcov/v1/amdgpu.pb.h"
#include "proto/audit_counts.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Object/ObjectFile.h"
#include "llvm/Support/FormatVariadic.h"

namespace dwarfcov {
namespace {

using Function = v1::AmdgpuFunction;

/// An object without functions has no such section.
llvm::Expected<v1::AmdgpuReport> read_report(const std::string &path) {
  auto object = llvm::object::ObjectFile::createObjectFile(path);
  if (!object)
    return object.takeError();
  v1::AmdgpuReport report;
  for (llvm::object::SectionRef section : object->getBinary()->sections()) {
    if (llvm::expectedToOptional(section.getName()) != ".dwarfcov.amdgpu")
      continue;
    llvm::Expected<llvm::StringRef> bytes = section.getContents();
    if (!bytes)
      return bytes.takeError();
    if (!report.MergeFromString(bytes->str()))
      return llvm::createStringError("the section .dwarfcov.amdgpu is not the plugin's");
  }
  return report;
}

/// Each range of addresses with its home, and under it the returns that it holds.
void list_homes(const Function &function, v1::Finding &finding) {
  auto exit = function.returns().begin();
  for (const Function::Home &home : function.homes()) {
    finding.add_listing(llvm::formatv("[{0:x4}, {1:x4})  {2}", home.begin(), home.end(),
                                      home.place().empty() ? "unknown" : home.place()));
    for (; exit != function.returns().end() && exit->address() < home.end(); ++exit)
      finding.add_listing(
          llvm::formatv("  {0:x4} {1} {2}: {3}", exit->address(),
                        exit->is_tail_call() ? "tail call hands on" : "returns through",
                        exit->through(), exit->is_proven() ? "proven" : "NOT PROVEN"));
  }
}

template <class Counted>
void add_counts(Counted &counted, llvm::ArrayRef<const Function *> functions) {
  uint64_t scalars = 0, vectors = 0, accumulators = 0, returns = 0, proven = 0, moved = 0;
  for (const Function *function : functions) {
    scalars += function->scalar_registers();
    vectors += function->vector_registers();
    accumulators += function->accumulation_registers();
    for (const Function::Return &exit : function->returns()) {
      ++returns;
      proven += exit.is_proven();
      moved += exit.through() != "s[30:31]";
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

llvm::Expected<v1::Audit> audit_amdgpu(const std::string &object) {
  llvm::Expected<v1::AmdgpuReport> report = read_report(object);
  if (!report)
    return report.takeError();
  v1::Audit audit;
  audit.set_name("amdgpu");
  std::vector<const Function *> functions;
  std::map<int, uint64_t> bytes_by_home;
  for (const Function &function : report->functions()) {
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
}

} // namespace dwarfcov
