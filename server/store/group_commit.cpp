#include "server/store/group_commit.h"

namespace dwarfcov {

void GroupCommit::write(Work work) {
  std::unique_lock lock(mutex);
  std::shared_ptr<Group> group = next;
  group->works.push_back(work);
  group_ended.wait(lock, [&] { return group->ended || !committing; });
  if (!group->ended) {
    next = std::make_shared<Group>();
    committing = true;
    lock.unlock();
    try {
      Transaction tx = database.write();
      for (Work each : group->works)
        each(tx);
      tx.commit();
    } catch (...) {
      group->failure = std::current_exception();
    }
    lock.lock();
    group->ended = true;
    committing = false;
    group_ended.notify_all();
  }
  if (group->failure)
    std::rethrow_exception(group->failure);
}

} // namespace dwarfcov
