#include "toolchain/compile_limits.h"

#include "support/text.h"

#include <csignal>

namespace dwarfcov {

std::string describe_compiler_failure(const Outcome &outcome, uint64_t seconds,
                                      uint64_t memory_mib) {
  llvm::StringRef log = outcome.err;
  auto mentions = [&](std::initializer_list<llvm::StringRef> phrases) {
    return llvm::any_of(phrases, [&](llvm::StringRef phrase) { return log.contains(phrase); });
  };
  if (outcome.end == Outcome::End::timed_out)
    return "the compiler passed the time limit of " + std::to_string(seconds) + " s";
  if (mentions({"ERROR: out of memory", "std::bad_alloc", ": out of memory allocating",
                "virtual memory exhausted", "failed to map segment"}))
    return "the compiler passed the memory limit of " + std::to_string(memory_mib) + " MiB";
  if (mentions({"No space left on device", "File size limit exceeded", "File too large"}) ||
      (outcome.end == Outcome::End::signalled && outcome.code == SIGXFSZ))
    return "the compiler passed the limit on output";
  bool crashed = outcome.end == Outcome::End::signalled ||
                 mentions({"PLEASE submit a bug report", "internal compiler error"});
  if (crashed)
    return as_message("the compiler crashed\n" + log.str());
  return log.empty() ? "the compiler " + outcome.describe_end() : as_message(log);
}

} // namespace dwarfcov
