// Puts the writes that arrive during one commit into the next, so that they share a sync of the
// disk. A write that comes alone waits for nothing.
#pragma once

#include "server/store/database.h"

#include <condition_variable>

namespace dwarfcov {

class GroupCommit {
public:
  using Work = llvm::function_ref<void(Transaction &)>;

  explicit GroupCommit(Database &database) : database(database) {}

  /// Returns once `work` is committed. If its group fails, it throws as a transaction would.
  void write(Work work);

private:
  struct Group {
    std::vector<Work> works;
    bool ended = false;
    std::exception_ptr failure;
  };

  Database &database;
  std::mutex mutex;
  std::condition_variable group_ended;
  std::shared_ptr<Group> next = std::make_shared<Group>();
  bool committing = false;
};

} // namespace dwarfcov
