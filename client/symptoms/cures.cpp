#include "client/symptoms/cures.h"

#include "client/connection/pages.h"
#include "toolchain/variants.h"

#include "llvm/ADT/StringExtras.h"

#include <set>

namespace dwarfcov {
namespace {

/// Each costs a compile of every unit.
constexpr size_t max_disabled_passes = 8;

bool blames(const v1::Story &story, const std::string &pass) {
  return llvm::any_of(llvm::concat<const v1::Finding>(story.losses(), story.call_losses()),
                      [&](const v1::Finding &loss) { return loss.pass() == pass; });
}

/// Returns an empty row if the variant lacks the variable.
llvm::Expected<v1::VariableRow> row_in(Connection &connection, const v1::Run &run,
                                       const std::string &variant,
                                       const v1::VariableRow &variable) {
  v1::ListRowsRequest request;
  request.mutable_run()->set_run_id(run.id());
  request.mutable_run()->set_variant(variant);
  request.mutable_filter()->set_function(variable.linkage_name());
  request.mutable_filter()->set_variable(variable.name());
  request.mutable_filter()->set_with_lines(true);
  v1::VariableRow found;
  auto keep = [&](const v1::VariableRow &row) {
    if (row.file() == variable.file() && row.line() == variable.line() &&
        row.linkage_name() == variable.linkage_name())
      found = row;
  };
  if (llvm::Error error = fetch(connection, &Connection::Stub::ListVariables,
                                &v1::ListVariablesResponse::variables, request, UINT64_MAX, keep)
                              .takeError())
    return error;
  return found;
}

llvm::Error add_cure(Connection &connection, const v1::Run &run, const v1::VariantResult &variant,
                     const v1::VariantResult &stock, v1::Story &story) {
  llvm::Expected<v1::VariableRow> row = row_in(connection, run, variant.name(), story.variable());
  if (!row)
    return row.takeError();
  v1::Cure &cure = *story.add_cures();
  cure.set_variant(variant.name());
  Variant listed = listed_variant(variant.name(), {variant.flags().begin(), variant.flags().end()});
  std::string plugin = find_built_in_variant(listed.plugin_variant())
                           ? "$(dwarfcov flags " + listed.plugin_variant() + ") "
                           : "";
  cure.set_flags(llvm::StringRef(plugin + shell_text(listed.flags)).trim().str());
  *cure.mutable_totals() = row->totals();
  cure.set_code_bytes(variant.sizes().code_bytes());
  cure.set_has_stocks_code(variant.code_digest() == stock.code_digest());
  for (const v1::LineRow &line : row->lines())
    if (line.available_stops() == line.stops() &&
        llvm::any_of(story.losses(), [&](const v1::Finding &loss) {
          return llvm::is_contained(loss.lines(), line.line());
        }))
      cure.add_regained_lines(line.line());
  return llvm::Error::success();
}

llvm::Error add_cures_of(Connection &connection, const v1::Run &run,
                         const std::string &disabled_pass, v1::Explanation &explanation) {
  if (run.state() != v1::Run::STATE_COMPLETE &&
      run.progress().failed() != explanation.run().progress().failed())
    return fail(ErrorKind::run_failed,
                run.failures().empty() ? "it was cancelled" : run.failures(0).message());
  for (v1::Story &story : *explanation.mutable_stories())
    for (const v1::VariantResult &variant : run.variants())
      if (variant.name() != stock_variant &&
          (disabled_pass.empty() || blames(story, disabled_pass)))
        if (llvm::Error error =
                add_cure(connection, run, variant, explanation.run().variants(0), story))
          return error;
  return llvm::Error::success();
}

} // namespace

llvm::Error add_cures(MeasureCommandOptions options, const std::vector<std::string> &variants,
                      Measurement &measured, const std::stop_token &stop,
                      v1::Explanation &explanation) {
  Connection &connection = measured.connection;
  options.audits.clear();
  options.record = false;
  auto measure_in = [&](const std::vector<std::string> &names) {
    options.variants = names;
    return measure_project(options, measured.project, measured.identity, connection, stop);
  };
  std::vector<std::string> passes;
  for (v1::Story &story : *explanation.mutable_stories()) {
    // The worst variables are listed without their totals.
    if (llvm::Error error = row_in(connection, measured.run, stock_variant, story.variable())
                                .moveInto(*story.mutable_variable()))
      return error;
    for (const v1::Finding &loss :
         llvm::concat<const v1::Finding>(story.losses(), story.call_losses()))
      if (!llvm::is_contained(passes, loss.pass()) &&
          !llvm::is_contained({"unexplained", "front end"}, loss.pass()))
        passes.push_back(loss.pass());
  }

  llvm::Expected<v1::Run> chosen = measure_in(variants);
  if (!chosen)
    return chosen.takeError();
  if (llvm::Error error = add_cures_of(connection, *chosen, "", explanation))
    return within("--variants", std::move(error));
  for (auto [index, pass] : llvm::enumerate(passes)) {
    std::string variant = "no-" + pass,
                problem =
                    "only the first " + std::to_string(max_disabled_passes) + " passes are tried";
    if (llvm::any_of(chosen->variants(),
                     [&](const v1::VariantResult &each) { return each.name() == variant; }))
      continue;
    if (index < max_disabled_passes) {
      llvm::Expected<v1::Run> run = measure_in({variant});
      llvm::Error error = run ? add_cures_of(connection, *run, pass, explanation) : run.takeError();
      if (!error)
        continue;
      if (stop.stop_requested() || !has_kind(error, {ErrorKind::bad_input, ErrorKind::run_failed}))
        return error;
      problem = has_kind(error, {ErrorKind::bad_input}) ? "the pass cannot be switched off"
                                                        : "the compile fails without it";
      llvm::consumeError(std::move(error));
    }
    for (v1::Story &story : *explanation.mutable_stories())
      if (blames(story, pass)) {
        v1::Cure &cure = *story.add_cures();
        cure.set_variant(variant);
        cure.set_problem(problem);
      }
  }
  return llvm::Error::success();
}

} // namespace dwarfcov
