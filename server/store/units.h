// Stores the results of single translation units, which runs share.
#pragma once

#include "metrics/audit/merge.h"
#include "server/store/blobs.h"

namespace dwarfcov {

struct UnitRecord {
  std::string key;
  std::string name;
  /// If the unit has an error, it has no reports, and its key is not stored.
  std::string error;
  std::vector<std::string> notes;
  /// Each variant's name and report.
  std::vector<std::pair<std::string, PackedBlob>> reports;
  /// Each source file's name and digest.
  std::vector<std::pair<std::string, std::string>> sources;
};

std::optional<int64_t> find_unit(Transaction &tx, const std::string &key);

/// Returns the new unit's id, or that of a stored unit with the same key.
int64_t store_unit(Transaction &tx, const UnitRecord &unit);

/// Loads one variant's report of each unit that succeeded, in the same order for every variant.
llvm::Expected<std::vector<UnitReport>> load_reports(Transaction &tx, int64_t run,
                                                     const std::string &variant);

/// The digest of the file that reports call `name`, if `run` has its text.
std::optional<std::string> find_source(Transaction &tx, int64_t run, const std::string &name);

llvm::Expected<RunReport> merge_units(const std::vector<UnitReport> &units);

} // namespace dwarfcov
