#include "metrics/compare/gate.h"

#include "metrics/compare/build_variant.h"
#include "metrics/compare/compare.h"
#include "metrics/model/filter.h"
#include "support/limits.h"

#include "metrics/model/runs.h"
#include "toolchain/variant_table.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FormatVariadic.h"

#include <deque>

namespace dwarfcov {
namespace {

using Function = RunReport::Function;
using Patterns = google::protobuf::RepeatedPtrField<std::string>;

constexpr size_t default_changes = 100;
constexpr size_t max_changes = 1000;
constexpr size_t max_patterns = 1000;
constexpr size_t listed_function_reasons = 5;

/// Tells whether any of several path patterns matches a file.
class PathSet {
public:
  llvm::Error add(const Patterns &patterns) {
    if (llvm::Error error = limits::check(patterns.size(), max_patterns, "path patterns"))
      return error;
    for (const std::string &pattern : patterns) {
      filters.emplace_back().set_path(pattern);
      llvm::Expected<Matcher> matcher = Matcher::create(filters.back());
      if (!matcher)
        return matcher.takeError();
      matchers.push_back(std::move(*matcher));
    }
    return llvm::Error::success();
  }

  bool contains(const Function &function) {
    auto [entry, is_new] = answers.try_emplace(function.key.file);
    if (is_new)
      entry->second = llvm::any_of(
          matchers, [&](const Matcher &matcher) { return matcher.matches(function.key); });
    return entry->second;
  }

  const std::string *first_without_match(llvm::ArrayRef<Function> functions) const {
    for (const auto &[filter, matcher] : llvm::zip(filters, matchers))
      if (llvm::none_of(functions, [&](const Function &f) { return matcher.matches(f.key); }))
        return &filter.path();
    return nullptr;
  }

private:
  std::deque<v1::Filter> filters;
  std::vector<Matcher> matchers;
  llvm::StringMap<bool> answers;
};

/// Tells the headers of the compiler and the system by their paths, which lie outside the project.
/// If no path is the project's, its own folder is not known, and only /usr is taken for the
/// system's.
bool is_system_header(llvm::StringRef file, bool knows_project) {
  if (!file.starts_with('/') || file.starts_with("/build/") || file.starts_with("/usr/src/") ||
      file.starts_with("/usr/local/src/"))
    return false;
  return file.starts_with("/rustc/") || file.contains("/include/c++/") ||
         (file.contains("/include/") && (knows_project || file.starts_with("/usr/")));
}

std::vector<uint32_t> without_blank_lines(llvm::ArrayRef<uint32_t> lines) {
  std::vector<uint32_t> text;
  std::ranges::remove_copy(lines, std::back_inserter(text), 0);
  return text;
}

bool is_gated(const v1::CompareRequest &request) {
  return request.has_max_drop() || request.has_max_function_drop() || request.has_max_lost_lines();
}

/// Leaves `default_limits` set only if the user has set no limit at all.
v1::CompareRequest with_default_limits(v1::CompareRequest request) {
  bool has_no_limit = !is_gated(request);
  if (request.default_limits() && !request.has_max_drop()) {
    if (!request.has_max_function_drop())
      request.set_max_function_drop(default_max_function_drop);
    if (!request.has_max_lost_lines() && request.max_function_drop() < 100)
      request.set_max_lost_lines(default_max_lost_lines);
  }
  request.set_default_limits(request.default_limits() && has_no_limit);
  return request;
}

/// Whether a variable was available in most of its scope, and more than once, and now is nowhere.
bool has_vanished(const v1::VariableChange &loss) {
  return loss.head().covered() == 0 && loss.shift().lost() != 0 && loss.base().covered() > 1 &&
         2 * loss.base().covered() > loss.base().total();
}

/// The margin keeps a drop of exactly the limit from failing by a rounding error.
bool exceeds(const v1::Shift &shift, double limit) { return drop_points(shift) > limit + 1e-9; }

/// A long list of parameters would push the reason itself out of sight.
template <typename Row> std::string short_name(const Row &row) {
  constexpr size_t max_bytes = 100;
  llvm::StringRef name = row.function();
  std::string without_parameters = demangled(row.linkage_name(), /*with_parameters=*/false);
  return name.size() <= max_bytes ? name.str()
         : without_parameters.size() <= max_bytes
             ? without_parameters
             : "..." + as_text(llvm::StringRef(without_parameters).take_back(max_bytes));
}

/// A small function's loss may be far down the list of variables, where no report shows it.
std::string worst_loss_text(const v1::Comparison &comparison, const v1::FunctionChange &function) {
  auto loss = llvm::find_if(comparison.losses(), [&](const v1::VariableChange &each) {
    return each.variable().linkage_name() == function.linkage_name() &&
           each.variable().file() == function.file();
  });
  if (loss == comparison.losses().end() ||
      std::cmp_less(loss - comparison.losses().begin(), listed_function_reasons))
    return "";
  return " Its worst loss is " + loss->variable().name() +
         (loss->lost_lines().empty() ? ""
                                     : ", on line " + std::to_string(loss->lost_lines(0).line())) +
         ".";
}

void add_reasons(const v1::CompareRequest &request, v1::CompareResponse &response) {
  const v1::Comparison &comparison = response.comparison();
  if (request.has_max_drop() && exceeds(comparison.shift(), request.max_drop()))
    response.add_reasons(llvm::formatv("Matched variables lost {0:f2} points; the limit is {1:f2}.",
                                       drop_points(comparison.shift()), request.max_drop()));
  if (const v1::Shift &lines = comparison.line_shift();
      request.has_max_lost_lines() &&
      lines.lost() - std::min(lines.lost(), lines.gained()) > request.max_lost_lines())
    response.add_reasons(llvm::formatv(
        "Matched variables lost {0} more than they gained; the limit is {1}.",
        count_text(lines.lost() - lines.gained(), "line"), count_text(request.max_lost_lines())));
  if (comparison.head_totals().variables() == 0 && comparison.base_totals().variables() != 0 &&
      comparison.function_losses().empty() && request.filter().ByteSizeLong() == 0)
    response.add_reasons("No variable is left.");
  bool may_lose_everything =
      (request.has_max_function_drop() ? request.max_function_drop() : request.max_drop()) >= 100;
  size_t failing = 0;
  for (const v1::FunctionChange &function : comparison.function_losses()) {
    std::string reason;
    if (function.head().covered() == 0 && !may_lose_everything)
      reason = "lost everything";
    else if (request.has_max_function_drop() &&
             exceeds(function.shift(), request.max_function_drop()))
      reason = llvm::formatv("lost {0:f2} points; the limit is {1:f2}",
                             drop_points(function.shift()), request.max_function_drop());
    if (!reason.empty() && ++failing <= listed_function_reasons)
      response.add_reasons("Function " + short_name(function) + " (" +
                           place_text(function.file(), function.line()) + ") " + reason + "." +
                           worst_loss_text(comparison, function));
  }
  if (failing > listed_function_reasons)
    response.add_reasons("More functions fail likewise.");
  if (auto loss = llvm::find_if(comparison.losses(), has_vanished);
      request.default_limits() && response.reasons().empty() && loss != comparison.losses().end())
    response.add_reasons("Variable " + loss->variable().name() + " of " +
                         short_name(loss->variable()) + " (" +
                         place_text(loss->variable().file(), loss->variable().line()) +
                         ") is no longer available anywhere.");
}

void judge(const v1::CompareRequest &request, v1::CompareResponse &response) {
  if (is_gated(request))
    add_reasons(request, response);
  bool is_partial = response.base().state() == v1::Run::STATE_PARTIAL ||
                    response.head().state() == v1::Run::STATE_PARTIAL;
  response.set_verdict(!response.reasons().empty() ? v1::CompareResponse::VERDICT_REGRESSED
                       : is_partial                ? v1::CompareResponse::VERDICT_PARTIAL
                       : is_gated(request)         ? v1::CompareResponse::VERDICT_PASSED
                                                   : v1::CompareResponse::VERDICT_NOT_GATED);
}

llvm::Error check_request(const ComparedRun &base, const ComparedRun &head,
                          const v1::CompareRequest &request) {
  if (!(request.max_drop() >= 0 && request.max_function_drop() >= 0))
    return llvm::createStringError("the drop to allow must be a number of points, 0 or more");
  if (is_gated(request) && (request.query().ByteSizeLong() != 0 || request.skip_changes() != 0))
    return llvm::createStringError(
        "a gate needs the whole lists, so it takes no query or skip_changes");
  if (base.run.setup().metric_version() != head.run.setup().metric_version())
    return fail(ErrorKind::base_missing,
                "base: it was measured with another version of the metrics; "
                "measure it again");
  return limits::check(request.max_changes(), max_changes, "changes to list");
}

} // namespace

double drop_points(const v1::Shift &shift) {
  return shift.total() == 0
             ? 0
             : 100.0 * shift.lost() / shift.total() - 100.0 * shift.gained() / shift.total();
}

void keep_first_changes(v1::Comparison &comparison, size_t limit) {
  auto cut = [&](auto &list) {
    if (static_cast<size_t>(list.size()) > limit)
      list.erase(list.begin() + limit, list.end());
  };
  cut(*comparison.mutable_losses());
  cut(*comparison.mutable_gains());
  cut(*comparison.mutable_function_losses());
  cut(*comparison.mutable_function_gains());
}

llvm::Expected<v1::CompareResponse> compare_and_judge(const ComparedRun &base,
                                                      const ComparedRun &head,
                                                      const v1::CompareRequest &given) {
  v1::CompareRequest request = with_default_limits(given);
  if (llvm::Error error = check_request(base, head, request))
    return error;
  PathSet included, excluded;
  if (llvm::Error error =
          llvm::joinErrors(included.add(request.include()), excluded.add(request.exclude())))
    return error;
  auto is_in_paths = [&](const Function &function) {
    return (request.include().empty() || included.contains(function)) &&
           !excluded.contains(function);
  };
  // Or a mistyped path would make a gate that cannot fail.
  if (!head.report.all_functions().empty() &&
      llvm::none_of(head.report.all_functions(), is_in_paths))
    return llvm::createStringError("the paths to include and exclude leave no file to compare");

  if (const std::string *idle = included.first_without_match(head.report.all_functions()))
    return llvm::createStringError("the path to include '" + *idle + "' matches no file");

  SourceLines base_texts(base.report, base.line_hashes), head_texts(head.report, head.line_hashes);
  bool lacks_text = false, has_system_headers = false;
  bool spares_system_headers = (is_gated(request) || request.without_system_headers()) &&
                               request.include().empty() && request.filter().ByteSizeLong() == 0;
  bool knows_project = llvm::any_of(base.report.all_functions(), [](const Function &function) {
    return !function.key.file.starts_with('/');
  });
  auto counts = [&](const Function *before, const Function *after) {
    if (!is_in_paths(after ? *after : *before))
      return false;
    if (spares_system_headers &&
        is_system_header((after ? after : before)->key.file, knows_project)) {
      has_system_headers = true;
      return false;
    }
    if (!request.changed_functions_only() || !before || !after)
      return true;
    std::vector<uint32_t> old_text = without_blank_lines(base_texts.of(*before)),
                          new_text = without_blank_lines(head_texts.of(*after));
    lacks_text |= old_text.empty() || new_text.empty();
    return old_text.empty() || old_text != new_text;
  };

  // The gate needs the worst functions even when the caller wants a short list.
  v1::CompareResponse response;
  size_t wanted = request.max_changes() != 0 ? request.max_changes() : default_changes;
  request.set_max_changes(std::max(wanted, default_changes));
  if (llvm::Error error = compare_reports(base_texts, head_texts, request, counts)
                              .moveInto(*response.mutable_comparison()))
    return error;
  const v1::Comparison &comparison = response.comparison();
  if (request.filter().ByteSizeLong() != 0 && comparison.base_totals().variables() == 0 &&
      comparison.head_totals().variables() == 0)
    return llvm::createStringError("no variable on either side matches the filter");
  *response.mutable_base() = base.run;
  *response.mutable_head() = head.run;
  response.set_base_variant(base.variant);
  response.set_head_variant(head.variant);
  judge(request, response);
  keep_first_changes(*response.mutable_comparison(), wanted);

  for (const std::string &note : base.run.notes())
    if (note.starts_with(uncommitted_note) || note.starts_with(other_checkout_note))
      response.add_notes("For the base: " + note + ".");
  if (head.run.progress().units() < base.run.progress().units())
    response.add_notes("The base has " + count_text(base.run.progress().units(), "unit") +
                       ", and the head only " + count_text(head.run.progress().units()) + ".");
  if (const v1::Setup &setup = head.run.setup();
      head.variant == build_variant && !is_built_by_toolchain(setup))
    response.add_notes("The variant build is the code of " +
                       llvm::join(setup.build_compilers(), " and ") + ".");
  if (has_system_headers)
    response.add_notes("Functions of system headers do not count.");
  if (!request.include().empty())
    response.add_notes("Only these paths count: " + llvm::join(request.include(), ", ") + ".");
  if (!request.exclude().empty())
    response.add_notes("These paths do not count: " + llvm::join(request.exclude(), ", ") + ".");
  if (request.changed_functions_only())
    response.add_notes(lacks_text ? "Only changed functions count, and those whose source was not "
                                    "submitted."
                                  : "Only changed functions count.");
  return response;
}

} // namespace dwarfcov
