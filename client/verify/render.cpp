#include "client/verify/render.h"

#include "dwarfcov/v1/verify.pb.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/Format.h"
#include "llvm/Support/Program.h"

namespace dwarfcov::verify {
namespace {

using Row = std::vector<std::string>;

std::string counted(uint64_t count, const std::string &noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

void print_table(const std::vector<Row> &rows, llvm::raw_ostream &out) {
  std::vector<size_t> widths(rows[0].size());
  for (const Row &row : rows)
    for (auto [width, cell] : llvm::zip(widths, row))
      width = std::max(width, cell.size());
  for (const Row &row : rows) {
    out << llvm::left_justify(row[0], widths[0]);
    for (size_t i = 1; i < row.size(); ++i)
      out << llvm::right_justify(row[i], widths[i] + 2);
    out << "\n";
  }
}

void print_counts(const v1::VerifyReport &report, llvm::raw_ostream &out) {
  std::vector<Row> rows = {{"variant", "right", "wrong", "unavailable", "undecided"}};
  std::vector<Row> changes = {{"against the same reading", "wrong, off right", "wrong, stock right",
                               "wrong, stock unavailable", "unavailable, stock right"}};
  bool has_off = llvm::any_of(report.variants(), [](const auto &v) { return v.name() == "off"; });
  for (const v1::VariantVerdicts &variant : report.variants()) {
    rows.push_back({variant.name(), std::to_string(variant.right()),
                    std::to_string(variant.wrong()), std::to_string(variant.unavailable()),
                    std::to_string(variant.undecided())});
    if (variant.has_code_of_stock())
      changes.push_back({variant.name(),
                         has_off ? std::to_string(variant.wrong_where_off_is_right()) : "-",
                         std::to_string(variant.wrong_where_stock_is_right()),
                         std::to_string(variant.wrong_where_stock_is_unavailable()),
                         std::to_string(variant.unavailable_where_stock_is_right())});
  }
  print_table(rows, out);
  if (changes.size() > 2)
    print_table(changes, out << "\n");
}

void print_wrong_value(const v1::WrongValue &wrong, llvm::raw_ostream &out) {
  out << "  ";
  if (wrong.seed() != 0)
    out << "seed " << wrong.seed() << ", ";
  out << wrong.file() << ":" << wrong.line() << ": " << wrong.variable() << wrong.member() << " in "
      << wrong.function() << " shows " << wrong.shown() << ", not " << wrong.expected() << "\n";

  const char *reason = wrong.reason() == v1::WrongValue::NEVER_HELD    ? "never held"
                       : wrong.reason() == v1::WrongValue::NOT_CURRENT ? "not the current value"
                                                                       : "held only at other lines";
  out << "    at " << llvm::format_hex(wrong.address(), 0);
  if (wrong.frame() != 0)
    out << " in a call (frame " << wrong.frame() << ")";
  out << "; " << reason << "; " << counted(wrong.readings(), "reading");
  if (!wrong.right_in().empty())
    out << "; right in " << llvm::join(wrong.right_in().begin(), wrong.right_in().end(), ", ");
  out << "\n    " << wrong.expression() << "\n";
}

/// Those that another variant gets right come first: a tracker is to blame for them.
void print_wrong_values(const v1::VerifyReport &report, const std::string &variant,
                        uint64_t max_listed, llvm::raw_ostream &out) {
  std::vector<const v1::WrongValue *> values;
  for (bool right_elsewhere : {true, false})
    for (const v1::WrongValue &wrong : report.wrong_values())
      if (wrong.variant() == variant && wrong.right_in().empty() != right_elsewhere)
        values.push_back(&wrong);
  if (values.empty())
    return;

  size_t listed = max_listed == 0 ? values.size() : std::min<size_t>(max_listed, values.size());
  out << "Wrong under " << variant << ":\n";
  for (const v1::WrongValue *wrong : llvm::ArrayRef(values).take_front(listed))
    print_wrong_value(*wrong, out);
  if (listed < values.size())
    out << "  and " << values.size() - listed << " more; --top 0 lists all\n";
  out << "\n";
}

void print_rerun_command(const v1::WrongValue &wrong, const Options &options,
                         llvm::raw_ostream &out) {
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
  out << "\nTo rerun a seed and keep its source and executables:\n ";
  for (const std::string &word : words)
    llvm::sys::printArg(out << " ", word, false);
  out << "\n";
}

} // namespace

void print_text(const v1::VerifyReport &report, const Options &options, llvm::raw_ostream &out) {
  for (const v1::VariantVerdicts &variant : report.variants())
    print_wrong_values(report, variant.name(), options.max_listed, out);
  out << "Checked " << counted(report.instructions(), "instruction") << " of "
      << counted(report.programs(), options.files.empty() ? "generated program" : "program")
      << " on " << report.target() << ", built by " << report.toolchain() << " "
      << llvm::join(report.flags().begin(), report.flags().end(), " ") << ".\n";
  if (!report.failures().empty())
    out << "PARTIAL: " << counted(report.failures_size(), "other program") << " failed.\n";
  print_counts(report, out << "\n");
  if (options.files.empty() && options.keep.empty() && !report.wrong_values().empty())
    print_rerun_command(*report.wrong_values().rbegin(), options, out);
}

} // namespace dwarfcov::verify
