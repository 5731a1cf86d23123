#include "metrics/score/analyze.h"

#include "metrics/dwarf/object_reader.h"
#include "metrics/dwarfdump_statistics/statistics.h"
#include "metrics/score/scorer.h"
#include "metrics/score/undescribed.h"
#include "support/text.h"
#include "toolchain/variant_table.h"

namespace dwarfcov {
namespace {

constexpr size_t max_listed_problems = 20;

[[noreturn]] void throw_no_debug_info(const Input &input) {
  throw_error(input.name + ": has no debug info; compile with -g, and do not strip it");
}

struct ObjectAnalysis {
  v1::ObjectReport report;
  std::vector<std::string> problems;
  std::set<std::string> producers;
  bool has_debug_info = false;
  bool is_full = false;
  bool has_code = false;
};

/// What the threads have scored of one object.
struct Scores {
  Scores(unsigned threads, bool keeps_ranges) : described(keeps_ranges ? threads : 0) {
    for (unsigned worker = 0; worker < threads; ++worker)
      scorers.emplace_back(builder, from_declarations);
  }

  void add(const Body &body, unsigned worker) {
    scorers[worker].score(body);
    if (!described.empty())
      llvm::append_range(described[worker], body.code());
  }

  ReportBuilder builder;
  AssignedLines from_declarations;
  std::deque<Scorer> scorers;
  /// For each thread, the code of the functions that it has scored.
  std::vector<RangeSet> described;
};

ObjectAnalysis analyze_object(const Input &input, const AnalyzeOptions &options,
                              FileNames &file_names, unsigned threads) {
  ObjectAnalysis analysis;
  std::optional<Scores> scores(std::in_place, threads, options.list_undescribed);
  bool is_linked = false;
  {
    // The sections go away before the report is written, which lowers the peak of memory.
    ObjectReader reader(parse_object(input), options.search_paths(), file_names, threads,
                        Loading::streamed);
    auto score = [&](const Body &body, unsigned worker) { scores->add(body, worker); };
    auto flush = [&](std::unique_ptr<BodyReader>, unsigned worker) {
      scores->scorers[worker].flush();
    };
    if (!reader.read_streamed(score, flush)) {
      scores.emplace(threads, options.list_undescribed);
      analysis.problems = reader.read(score, flush);
    }
    const DebugInfo &info = reader.debug_info();
    reader.describe(analysis.report);
    analysis.has_debug_info = info.main_file();
    analysis.is_full = reader.has_full_debug_info();
    std::set<llvm::StringRef> producers;
    for (const Unit *unit : info.units())
      if (!unit->producer.empty() && producers.insert(unit->producer).second)
        analysis.producers.insert(as_text(unit->producer));
    analysis.has_code = !info.code().empty();
    is_linked = info.code().is_linked();
    if (options.list_undescribed) {
      RangeSet described;
      for (const RangeSet &part : scores->described)
        llvm::append_range(described, part);
      list_undescribed_functions(info, std::move(described), analysis.report);
    }
  }
  scores->scorers.clear();
  std::move(scores->builder).write(analysis.report, is_linked, threads);
  analysis.report.set_variant(stock_variant);
  if (analysis.report.variables().name_size() > 0)
    analysis.report.set_line_method(v1::LINE_METHOD_DECLARATION);
  for (std::string &problem : analysis.problems)
    problem.insert(0, input.name + ": ");
  return analysis;
}

Analysis analyze_input(const Input &input, const AnalyzeOptions &options) {
  std::vector<Input> members = with_context(input.name, [&] { return members_of(input); });
  FileNames file_names(options.source_root, "");
  std::vector<ObjectAnalysis> analyses(members.size());
  unsigned threads_each = members.size() > 1 ? 1 : options.threads;
  std::vector<std::string> problems =
      run_jobs(members.size(), options.threads, [&](size_t at, unsigned) {
        analyses[at] = with_context(members[at].name, [&] {
          return analyze_object(members[at], options, file_names, threads_each);
        });
      });

  Analysis result;
  std::vector<v1::ObjectReport> &reports = result.reports;
  bool is_full = false, has_variables = false;
  for (ObjectAnalysis &analysis : analyses) {
    llvm::append_range(problems, analysis.problems);
    result.producers.merge(analysis.producers);
    is_full |= analysis.is_full;
    has_variables |= analysis.report.variables().name_size() > 0;
    if (analysis.has_debug_info)
      reports.push_back(std::move(analysis.report));
  }
  if (!problems.empty() && !has_variables)
    throw_error(problems.front());
  if (!problems.empty() && !options.allow_partial)
    throw_error(problems.front() + " (--allow-partial measures the rest)");
  if (reports.empty() && llvm::none_of(analyses, std::mem_fn(&ObjectAnalysis::has_code)))
    return result;
  for (ObjectAnalysis &analysis : analyses) {
    if (analysis.has_debug_info || analysis.report.undescribed_functions().empty())
      continue;
    if (!reports.empty())
      reports.front().mutable_undescribed_functions()->MergeFrom(
          analysis.report.undescribed_functions());
    else if (options.allow_no_variables)
      reports.push_back(std::move(analysis.report));
  }
  if (reports.empty())
    throw_no_debug_info(input);
  if (!has_variables && !is_full && !options.allow_no_variables)
    throw_error(input.name + ": its debug info describes no variables; compile with -g, not "
                             "-g1 or -gline-tables-only");

  for (const std::string &problem : llvm::ArrayRef(problems).take_front(max_listed_problems))
    reports.front().add_problems(as_text(problem));
  if (problems.size() > max_listed_problems)
    reports.front().add_problems(as_text(input.name) + ": and " +
                                 std::to_string(problems.size() - max_listed_problems) + " more");
  return result;
}

Input open_input(const std::string &path, const AnalyzeOptions &options) {
  if (options.contents)
    return {.name = path, .bytes = *options.contents};
  return with_context(path, [&] { return map_input(path, options.architecture); });
}

} // namespace

SearchPaths AnalyzeOptions::search_paths() const {
  SearchPaths search = {debug_directories, architecture};
  search.directories.emplace_back("/usr/lib/debug");
  return search;
}

llvm::Expected<Analysis> analyze_file(const std::string &path, const AnalyzeOptions &options) try {
  return analyze_input(open_input(path, options), options);
} catch (const ReadError &failure) {
  return llvm::createStringError(failure.what());
}

llvm::Error
visit_debug_info(const std::string &path, const AnalyzeOptions &options,
                 llvm::function_ref<void(const DebugInfo &, const std::string &)> visit) try {
  Input input = open_input(path, options);
  bool has_debug_info = false;
  for (const Input &member : with_context(path, [&] { return members_of(input); })) {
    with_context(member.name, [&] {
      DebugInfo info(parse_object(member), options.search_paths(), options.threads);
      throw_first(info.problems());
      if (info.main_file()) {
        has_debug_info = true;
        visit(info, member.name);
      }
    });
  }
  if (!has_debug_info)
    throw_no_debug_info(input);
  return llvm::Error::success();
} catch (const ReadError &failure) {
  return llvm::createStringError(failure.what());
}

llvm::Expected<std::string> llvm_statistics_of(const std::string &path,
                                               const AnalyzeOptions &options) {
  std::string text;
  auto add = [&](const DebugInfo &info, const std::string &name) {
    text += to_json(dwarfdump::collect_statistics(info, options.threads), info, name);
  };
  if (llvm::Error error = visit_debug_info(path, options, add))
    return error;
  return text;
}

} // namespace dwarfcov
