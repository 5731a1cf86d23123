#include "client/commands/malloc_tuning.h"

#include "llvm/Support/Alignment.h"

#include <latch>
#include <malloc.h>
#include <sys/mman.h>
#include <thread>
#include <vector>

namespace dwarfcov {
namespace {

constexpr int huge_page_bytes = 2 << 20;
constexpr int step_bytes = 12 * huge_page_bytes;

/// Asks for huge pages in this thread's heap. The advice outlasts the block that it is given for.
void advise_own_heap() {
  auto *block = static_cast<char *>(malloc(step_bytes));
  if (!block)
    return;
  madvise(block + llvm::offsetToAlignedAddr(block, llvm::Align(huge_page_bytes)),
          step_bytes - huge_page_bytes, MADV_HUGEPAGE);
  free(block);
}

} // namespace

void tune_malloc(unsigned threads) {
  mallopt(M_TOP_PAD, step_bytes);
  mallopt(M_MMAP_THRESHOLD, step_bytes + huge_page_bytes);
  // Threads that are alive together get a heap each, and leave it to later ones.
  std::latch all_advised(threads);
  auto advise = [&] {
    advise_own_heap();
    all_advised.arrive_and_wait();
  };
  std::vector<std::jthread> others;
  for (unsigned thread = 1; thread < threads; ++thread)
    others.emplace_back(advise);
  advise();
}

} // namespace dwarfcov
