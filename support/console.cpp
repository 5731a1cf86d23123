#include "support/console.h"

#include "support/text.h"

#include "llvm/Support/raw_ostream.h"

#include <utility>

namespace dwarfcov {

void tell(const llvm::Twine &message) { llvm::errs() << printable(message.str()) + "\n"; }

ProgressLine::~ProgressLine() {
  if (last_shown && llvm::errs().is_displayed())
    llvm::errs() << "\n";
}

void ProgressLine::update(uint64_t done, uint64_t total, const std::string &detail) {
  using namespace std::chrono_literals;
  bool on_terminal = llvm::errs().is_displayed();
  auto now = std::chrono::steady_clock::now();
  if (last_shown && done != total && now - *last_shown < (on_terminal ? 50ms : 5000ms))
    return;
  std::string line = activity + ": " + count_text(done) + "/" + count_text(total) + detail;
  if (std::exchange(last_line, line) == line)
    return;
  last_shown = now;
  llvm::errs() << (on_terminal ? "\r" + line + "\x1b[K" : line + "\n");
}

} // namespace dwarfcov
