#include "client/ci/worst_losses.h"

#include "client/connection/audits.h"
#include "client/connection/binaries.h"
#include "metrics/compare/build_variant.h"
#include "support/files.h"
#include "support/text.h"
#include "toolchain/variant_table.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

constexpr size_t shown_losses = 5;
constexpr size_t max_line_bytes = 200;

std::vector<v1::VariableChange *> worst_losses(v1::CompareResponse &response) {
  std::vector<v1::VariableChange *> worst;
  if (response.has_comparison())
    for (v1::VariableChange &loss : *response.mutable_comparison()->mutable_losses())
      if (!loss.lost_lines().empty() && worst.size() < shown_losses)
        worst.push_back(&loss);
  return worst;
}

/// Returns at least the lines from `first` to `last`, where the file has them, starting with
/// `first`.
std::vector<std::string> read_lines(Connection &connection, const v1::Run &run,
                                    const std::string &source_root, const std::string &file,
                                    uint32_t first, uint32_t last) {
  std::vector<std::string> lines;
  if (!source_root.empty()) {
    std::string text = read_project_file(source_root, file);
    uint32_t number = 0;
    for (llvm::StringRef line : llvm::split(without_byte_order_mark(text), '\n')) {
      ++number;
      if (number >= first && number <= last)
        lines.push_back(line.str());
    }
    return lines;
  }
  v1::GetSourceRequest request;
  *request.mutable_run() = selector_of(run);
  request.set_path(file);
  request.set_first_line(first);
  request.set_line_count(last - first + 1);
  if (auto source =
          llvm::expectedToOptional(connection.call(&Connection::Stub::GetSource, request)))
    llvm::append_range(lines, source->lines());
  return lines;
}

/// Whether the compared variant is the code that `explain` looks into.
bool is_explainable(const v1::CompareResponse &response) {
  const v1::Setup &setup = response.head().setup();
  return setup.toolchain().loads_plugin() &&
         (response.head_variant() == stock_variant ||
          (response.head_variant() == build_variant && is_built_by_toolchain(setup)));
}

} // namespace

void add_lost_lines_text(v1::CompareResponse &response, Connection &connection,
                         const std::string &source_root) {
  for (v1::VariableChange *loss : worst_losses(response)) {
    uint32_t first = loss->lost_lines(0).line();
    std::vector<std::string> lines =
        read_lines(connection, response.head(), source_root, loss->variable().file(), first,
                   loss->lost_lines().rbegin()->line());
    for (v1::LostLine &line : *loss->mutable_lost_lines())
      if (line.line() - first < lines.size())
        line.set_text(
            as_text(llvm::StringRef(lines[line.line() - first]).trim().take_front(max_line_bytes)));
  }
}

void add_guilty_passes(v1::CompareResponse &response, MeasureCommandOptions options,
                       Measurement &measured, const std::stop_token &stop) {
  if (response.verdict() != v1::CompareResponse::VERDICT_REGRESSED || !is_explainable(response))
    return;
  std::vector<v1::VariableChange *> worst = worst_losses(response);
  Project project = measured.project;
  std::erase_if(project.units, [&](const SourceUnit &unit) {
    return llvm::none_of(worst, [&](const v1::VariableChange *loss) {
      llvm::StringRef name = loss->unit();
      bool is_generated = !project.build_root.empty() && name.consume_front("/build/");
      return unit.file ==
             absolute_from(is_generated ? project.build_root : project.source_root, name.str());
    });
  });
  if (response.head_variant() == build_variant) {
    // The audit would add -O2 to such a unit, and explain other code.
    std::erase_if(project.units, [](const SourceUnit &unit) {
      return llvm::none_of(unit.build_flags.flags,
                           [](const Flag &flag) { return flag.rule->spelling == "-O"; });
    });
    for (SourceUnit &unit : project.units)
      unit.flags = unit.build_flags;
    options.target.clear();
  }
  if (project.units.empty())
    return;

  options.record = false;
  options.variants = {stock_variant};
  options.audits = {"explain"};
  options.audit_flags.clear();
  llvm::Expected<v1::Run> run =
      measure_project(options, project, measured.identity, measured.connection, stop);
  if (!run)
    return tell("note: the passes behind the losses are not known: " +
                llvm::toString(run.takeError()));
  for (v1::VariableChange *loss : worst) {
    v1::Filter filter;
    filter.set_variable(loss->variable().name());
    std::optional<v1::AuditReport> report = llvm::expectedToOptional(
        fetch_audit(measured.connection, *run, stock_variant, "explain", filter, 0));
    if (!report)
      continue;
    for (const v1::Finding &finding : report->audit().findings())
      for (v1::LostLine &line : *loss->mutable_lost_lines())
        if (finding.linkage_name() == loss->variable().linkage_name() &&
            finding.file() == loss->variable().file() &&
            finding.line() == loss->variable().line() &&
            llvm::is_contained(finding.lines(), line.line()))
          line.set_pass(finding.pass());
  }
}

} // namespace dwarfcov
