// Copies a database, as `backup` and `restore` do.
//
// A copy misses all that happens to the original afterwards. So it lets nobody in until an admin
// says so, and it numbers its runs from far beyond the original's, which clients may be waiting
// for.
#pragma once

#include "llvm/Support/Error.h"

namespace dwarfcov {

struct DatabaseCopy {
  uint64_t bytes = 0;
  size_t suspended_tokens = 0;
  /// The projects that were public, and are private in the copy.
  std::vector<std::string> hidden_projects;
};

/// The copy is read back and synced before it gets its name. A copy with damaged results gets
/// another name, which the error gives. A backup keeps its format, for its release to read.
llvm::Expected<DatabaseCopy> copy_database(const std::string &source,
                                           const std::string &destination, bool restores);

} // namespace dwarfcov
