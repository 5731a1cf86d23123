// Lays out a VerifyReport: the wrong values of each variant, the counts, and a command to rerun it.
#include "report/describe_verify.h"

#include "dwarfcov/v1/verify.pb.h"

#include "toolchain/variant_table.h"
#include "llvm/ADT/StringExtras.h"

namespace dwarfcov::verify {
namespace {

using Row = std::vector<std::string>;
constexpr Table::Align right = Table::Align::right;

void add_counts(const v1::VerifyReport &report, Document &document) {
  Table counts = {.columns = {{"variant"},
                              {"right", right},
                              {"wrong", right},
                              {"unavailable", right},
                              {"undecided", right}}};
  Table changes = {.columns = {{"in the same reading"},
                               {"wrong, off right", right},
                               {"wrong, stock right", right},
                               {"wrong, stock unavailable", right},
                               {"unavailable, stock right", right}}};
  bool has_off =
      llvm::any_of(report.variants(), [](const auto &v) { return v.name() == off_variant; });
  for (const v1::VariantVerdicts &variant : report.variants()) {
    counts.rows.push_back({variant.name(), count_text(variant.right()), count_text(variant.wrong()),
                           count_text(variant.unavailable()), count_text(variant.undecided())});
    if (variant.has_code_of_stock())
      changes.rows.push_back({variant.name(),
                              has_off ? count_text(variant.wrong_where_off_is_right()) : "",
                              count_text(variant.wrong_where_stock_is_right()),
                              count_text(variant.wrong_where_stock_is_unavailable()),
                              count_text(variant.unavailable_where_stock_is_right())});
  }
  document.table(std::move(counts));
  if (changes.rows.size() > 1)
    document.table(std::move(changes));
}

Row row_of(const v1::WrongValue &wrong) {
  const char *reason = wrong.reason() == v1::WrongValue::NEVER_HELD    ? "never held"
                       : wrong.reason() == v1::WrongValue::NOT_CURRENT ? "not current"
                                                                       : "other lines";
  return {wrong.seed() != 0 ? std::to_string(wrong.seed()) : "",
          place_text(wrong.file(), wrong.line()),
          wrong.function() + ":" + wrong.variable() + wrong.member(),
          wrong.shown(),
          wrong.expected(),
          reason,
          "0x" + llvm::utohexstr(wrong.address(), true) + (wrong.frame() != 0 ? " in a call" : ""),
          count_text(wrong.readings()),
          llvm::join(wrong.right_in(), ","),
          llvm::join(wrong.passes(), ","),
          wrong.expression()};
}

/// The values that another variant gets right come first, since a tracker is to blame for them.
void add_wrong_values(const v1::VerifyReport &report, const std::string &variant,
                      uint64_t max_listed, Document &document) {
  Table table = {.columns = {{"seed", right},
                             {"line"},
                             {"variable"},
                             {"shows"},
                             {"should be"},
                             {"why"},
                             {"address"},
                             {"readings", right},
                             {"right in"},
                             {"pass"},
                             {"expression"}}};
  uint64_t count = 0;
  for (bool right_elsewhere : {true, false})
    for (const v1::WrongValue &wrong : report.wrong_values())
      if (wrong.variant() == variant && wrong.right_in().empty() != right_elsewhere &&
          (++count <= max_listed || max_listed == 0))
        table.rows.push_back(row_of(wrong));
  if (count == 0)
    return;
  uint64_t unlisted = count - table.rows.size();
  document.heading("Wrong under " + variant);
  document.table(std::move(table));
  if (unlisted != 0)
    document.paragraph("And " + count_text(unlisted) + " more; --top 0 lists all.");
}

void add_hot_functions(const v1::VerifyReport &report, const Options &options, Document &document) {
  if (report.hot_functions().empty())
    return;
  document.paragraph(
      "PARTIAL: only the first calls of " +
      count_text(report.hot_functions_size(), "hot function") +
      " were checked. For more, choose fewer with --function, or raise --step-budget from " +
      std::to_string(options.step_budget) + ".");
  Table table = {.columns = {{"hot function"}, {"out-of-line calls checked", right}}};
  for (const v1::HotFunction &hot : report.hot_functions())
    if (table.rows.size() < options.max_listed || options.max_listed == 0)
      table.rows.push_back({hot.name(), count_text(hot.checked_calls())});
  uint64_t unlisted = report.hot_functions_size() - table.rows.size();
  document.table(std::move(table));
  if (unlisted != 0)
    document.paragraph("And " + count_text(unlisted) + " more; --top 0 lists all.");
}

std::string rerun_command(const v1::WrongValue &wrong, const Options &options) {
  const Options defaults;
  Row words = {"dwarfcov", "verify", "--seed", std::to_string(wrong.seed()), "--keep", "kept"};
  for (const std::string &variants : options.variants)
    words.insert(words.end(), {"--variants", variants});
  if (!options.target.empty())
    words.insert(words.end(), {"--target", options.target});
  if (options.toolchain != defaults.toolchain)
    words.insert(words.end(), {"--toolchain", options.toolchain});
  if (!options.flags.empty()) {
    words.emplace_back("--");
    llvm::append_range(words, options.flags);
  }
  return " " + shell_text(words);
}

} // namespace

Document describe(const v1::VerifyReport &report, const Options &options) {
  Document document;
  for (const v1::VariantVerdicts &variant : report.variants())
    add_wrong_values(report, variant.name(), options.max_listed, document);
  document.paragraph(
      "Checked " + count_text(report.instructions(), "instruction") + " of " +
      count_text(report.programs(), options.files.empty() ? "generated program" : "program") +
      " on " + report.target() + ", built by " + report.toolchain() + " " +
      llvm::join(report.flags(), " ") + ".");
  if (!report.failures().empty())
    document.paragraph("PARTIAL: " + count_text(report.failures_size(), "other program") +
                       " failed.");
  add_hot_functions(report, options, document);
  add_counts(report, document);
  if (options.files.empty() && options.keep.empty() && !report.wrong_values().empty())
    document.paragraph("To rerun a seed and keep its files:" +
                       rerun_command(*report.wrong_values().rbegin(), options));
  return document;
}

} // namespace dwarfcov::verify
