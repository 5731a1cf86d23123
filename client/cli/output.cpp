#include "client/cli/output.h"

namespace dwarfcov {

void OutputOptions::add_to(Command &command, const std::vector<std::string> &more) {
  std::vector<std::string> formats = {"text", "json", "markdown"};
  formats.insert(formats.end(), more.begin(), more.end());
  command.choice("--format", format, formats, "How to print the result");
}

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

} // namespace dwarfcov
