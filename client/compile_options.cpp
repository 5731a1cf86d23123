#include "client/compile_options.h"

#include "llvm/Support/Threading.h"

namespace dwarfcov {

void add_compile_options(Command &command, ServiceSettings &settings) {
  CompileLimits &limits = settings.compile.limits;
  settings.workers = llvm::hardware_concurrency().compute_thread_count();
  command.option("-j,--workers", settings.workers, "How many units to work on at once");
  command.option("--time-limit", limits.seconds, "Seconds that a unit may take");
  command.option("--memory-limit", limits.memory_mib, "MiB of address space for each process");
  command.option("--output-limit", limits.output_mib, "MiB that a unit may write");
}

llvm::Error check_compile_options(const ServiceSettings &settings) {
  const CompileLimits &limits = settings.compile.limits;
  struct Range {
    const char *option;
    uint64_t value, least, most;
  };
  // clang needs 384 MiB of address space just to start.
  for (auto [option, value, least, most] :
       {Range{"--workers", settings.workers, 1, 1024},
        Range{"--time-limit", limits.seconds, 1, 86'400},
        Range{"--memory-limit", limits.memory_mib, 384, 1 << 24},
        Range{"--output-limit", limits.output_mib, 1, 1 << 20}})
    if (value < least || value > most)
      return llvm::createStringError(llvm::Twine(option) + " must be from " + llvm::Twine(least) +
                                     " to " + llvm::Twine(most));
  return llvm::Error::success();
}

} // namespace dwarfcov
