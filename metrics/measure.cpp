#include "metrics/measure.h"

#include "metrics/die_walk.h"
#include "metrics/digest.h"
#include "metrics/tally.h"

#include "llvm/Support/Path.h"

namespace dwarfcov {

llvm::Expected<std::vector<v1::ObjectReport>>
measure_variants(const std::vector<VariantObject> &objects, const std::string &source_root,
                 const MeasureOptions &options) {
  std::vector<v1::ObjectReport> reports;
  for (const VariantObject &variant : objects) {
    auto file = llvm::object::ObjectFile::createObjectFile(variant.path);
    if (!file)
      return llvm::createFileError(variant.path, file.takeError());
    Digest digest;
    for (llvm::object::SectionRef section : file->getBinary()->sections())
      if (section.isText())
        digest.add(llvm::cantFail(section.getContents()));
    Tally tally;
    walk_variables(*file->getBinary(), [&](const WalkedVariable &walked) {
      llvm::SmallString<128> path = walked.function.file;
      llvm::sys::path::remove_dots(path, true);
      FunctionKey key = {walked.function.name, path, walked.function.line};
      if (!key.file.consume_front(source_root + "/"))
        key.file.consume_front(options.system_root);
      VariableTally variable = {.key = walked.variable};
      variable.counts[Counts::instances] = 1;
      variable.counts.bytes(Kind::computed) = walked.covered_bytes;
      variable.counts.bytes(Kind::none) = walked.scope_bytes - walked.covered_bytes;
      const VariableTally *pointer = &variable;
      tally.add_function("", key, pointer);
    });
    v1::ObjectReport &report = reports.emplace_back();
    report.set_variant(variant.variant);
    report.set_code_digest(digest.hex());
    std::move(tally).write(report, false);
  }
  return reports;
}

} // namespace dwarfcov
