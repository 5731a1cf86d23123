#include "server/queries/saved_run.h"

#include "metrics/compare/source_lines.h"
#include "server/store/selection.h"
#include "server/store/units.h"
#include "support/limits.h"

namespace dwarfcov {
namespace {

llvm::Expected<std::vector<uint32_t>> line_hashes_of(Transaction &tx, const std::string &file,
                                                     const std::string &digest) {
  llvm::Expected<std::string> text = load_blob(tx, digest);
  if (!text)
    return within(file, text.takeError());
  return hash_lines(*text);
}

} // namespace

llvm::Expected<std::vector<uint32_t>> load_line_hashes(Transaction &tx, int64_t run,
                                                       const std::string &file) {
  std::optional<std::string> digest = find_source(tx, run, file);
  return digest ? line_hashes_of(tx, file, *digest) : std::vector<uint32_t>();
}

llvm::Expected<std::string> export_run(Transaction &tx, const v1::RunSelector &selector) {
  v1::SavedRun saved;
  if (llvm::Error error = select_run(tx, selector).moveInto(*saved.mutable_run()))
    return error;
  const v1::Run &run = saved.run();
  if (llvm::Error error = select_variant(run, selector.variant()).takeError())
    return error;
  for (const v1::VariantResult &variant : run.variants()) {
    llvm::Expected<std::vector<UnitReport>> units = load_reports(tx, run.id(), variant.name());
    if (!units)
      return units.takeError();
    for (const UnitReport &unit : *units)
      (*saved.add_reports() = *unit.report).set_variant(variant.name());
  }
  for (Rows rows = tx.query("SELECT name, digest FROM run_units JOIN unit_sources USING (unit)"
                            " JOIN blobs ON blobs.id = content WHERE run = ? GROUP BY name",
                            static_cast<int64_t>(run.id()));
       rows.next();) {
    std::vector<uint32_t> hashes;
    if (llvm::Error error = line_hashes_of(tx, rows.text(0), rows.text(1)).moveInto(hashes))
      return error;
    v1::SavedRun::Source &source = *saved.add_sources();
    source.set_file(rows.text(0));
    source.mutable_line_hashes()->Add(hashes.begin(), hashes.end());
  }
  if (llvm::Error error =
          limits::check(saved.ByteSizeLong(), limits::saved_run_bytes, "bytes in the run"))
    return error;
  return saved.SerializeAsString();
}

} // namespace dwarfcov
