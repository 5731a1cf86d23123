#include "client/cli/compile_options.h"

#include "llvm/Support/Threading.h"

namespace dwarfcov {

void add_compile_options(Command &command, size_t &workers, CompileLimits &limits) {
  workers = llvm::hardware_concurrency().compute_thread_count();
  command.option("-j,--workers", workers, "How many units to work on at once");
  command.option("--time-limit", limits.seconds, "Seconds that a unit may take");
  command.option("--memory-limit", limits.memory_mib, "MiB of address space for each process");
  command.option("--output-limit", limits.output_mib, "MiB that a unit may write");
}

llvm::Error check_range(const char *option, uint64_t value, uint64_t least, uint64_t most) {
  if (value >= least && value <= most)
    return llvm::Error::success();
  return llvm::createStringError(llvm::Twine(option) + " must be from " + llvm::Twine(least) +
                                 " to " + llvm::Twine(most));
}

llvm::Error check_compile_options(size_t workers, const CompileLimits &limits,
                                  size_t least_workers) {
  if (llvm::Error error = check_range("--workers", workers, least_workers, 1024))
    return error;
  if (llvm::Error error = check_range("--time-limit", limits.seconds, 1, 86'400))
    return error;
  // clang needs this much address space just to start.
  if (llvm::Error error = check_range("--memory-limit", limits.memory_mib, 384, 1 << 24))
    return error;
  return check_range("--output-limit", limits.output_mib, 1, 1 << 20);
}

} // namespace dwarfcov
