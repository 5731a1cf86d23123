// The results of single units, which runs share.
#pragma once

#include "metrics/audit/merge.h"
#include "server/store/blobs.h"

namespace dwarfcov {

struct UnitRecord {
  std::string key;
  std::string name;
  /// If set, there are no reports, and the key is not kept.
  std::string error;
  std::vector<std::string> notes;
  /// By variant.
  std::vector<std::pair<std::string, PackedBlob>> reports;
  /// Names and digests.
  std::vector<std::pair<std::string, std::string>> sources;
};

std::optional<int64_t> find_unit(Transaction &tx, const std::string &key);

/// Returns its id, or that of the unit with the same key.
int64_t store_unit(Transaction &tx, const UnitRecord &unit);

/// One variant of each unit of `run` that succeeded, in the same order for every variant.
llvm::Expected<std::vector<UnitReport>> load_reports(Transaction &tx, int64_t run,
                                                     const std::string &variant);

/// The digest of the file that reports call `name`, if `run` has its text.
std::optional<std::string> find_source(Transaction &tx, int64_t run, const std::string &name);

llvm::Expected<RunReport> merge_units(const std::vector<UnitReport> &units);

} // namespace dwarfcov
