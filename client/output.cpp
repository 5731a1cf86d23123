#include "client/output.h"

#include "report/wording.h"

namespace dwarfcov {

void OutputOptions::add_to(Command &command, const std::vector<std::string> &more) {
  std::vector<std::string> formats = {"text", "json", "markdown"};
  formats.insert(formats.end(), more.begin(), more.end());
  command.choice("--format", format, formats, "How to print the result");
}

void tell(const llvm::Twine &message) { llvm::errs() << printable(message.str()) + "\n"; }

ExitCode tell_outcome(const v1::Run &run) {
  for (const std::string &note : run.notes())
    tell("note: " + note);
  for (const v1::UnitResult &unit : run.failures())
    tell("error: " + unit.path() + " failed:\n" + unit.message());
  if (uint64_t unlisted = run.progress().failed() - run.failures_size(); unlisted != 0)
    tell("error: " + count_text(unlisted, "more unit") + " failed");

  bool has_finding = false;
  for (const v1::VariantResult &variant : run.variants()) {
    for (const std::string &unit : variant.code_mismatches()) {
      tell("error: " + unit + ": variant " + variant.name() + " changed the machine code");
      has_finding = true;
    }
    has_finding |= std::ranges::any_of(variant.audits(), &v1::Audit::failed);
  }
  if (run.state() != v1::Run::STATE_COMPLETE)
    return ExitCode::run_failed;
  return has_finding ? ExitCode::finding : ExitCode::fine;
}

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
