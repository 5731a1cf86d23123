#include "metrics/model/run_report.h"

#include "metrics/model/change_digest.h"
#include "support/parallel.h"

#include "llvm/ADT/CachedHashString.h"
#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/xxhash.h"

#include <atomic>

namespace dwarfcov {
namespace {

using SharedReport = std::shared_ptr<const v1::ObjectReport>;

/// Orders units alike in every variant with the same code, so that all keep the same copies.
bool comes_before(const SharedReport &a, const SharedReport &b) {
  if (auto order =
          std::tie(a->source(), a->code_digest()) <=> std::tie(b->source(), b->code_digest());
      order != 0)
    return order < 0;
  return a != b && a->SerializeAsString() < b->SerializeAsString();
}

} // namespace

llvm::Expected<RunReport> RunReport::merge(std::vector<SharedReport> reports, unsigned threads) {
  llvm::sort(reports, comes_before);
  RunReport run;
  uint64_t count_sum = 0;
  std::vector<Supply> supplies;
  size_t variable_count = 0;
  for (SharedReport &report : reports) {
    variable_count += report->variables().name_size();
    llvm::Expected<UnitTables> tables = UnitTables::open(std::move(report), count_sum);
    if (!tables)
      return tables.takeError();
    tables->add_supplies(supplies);
    llvm::append_range(run.undescribed, tables->report().undescribed_functions());
    run.stored_columns = std::min(run.stored_columns, tables->stored_columns());
    run.units.push_back(std::move(*tables));
  }
  llvm::sort(run.undescribed);
  DescribedArguments described(std::move(supplies));
  for (UnitTables &unit : run.units)
    unit.resolve_entry_values(described);

  run.merged_variables.reserve(variable_count);
  run.variable_rows.reserve(variable_count);
  std::vector<Row> rows = run.kept_function_rows();
  run.merged_functions.reserve(rows.size());
  auto key_of = [&](Row row) { return run.units[row.unit].function_key(row.index); };
  llvm::DenseMap<llvm::CachedHashStringRef, uint32_t> namesakes;
  for (llvm::ArrayRef<Row> rest = rows; !rest.empty();) {
    FunctionKey key = key_of(rest.front());
    if (!run.merged_functions.empty() && run.merged_functions.back().key.file != key.file)
      namesakes.clear();
    size_t count = 1;
    while (count < rest.size() && key_of(rest[count]) == key)
      ++count;
    run.merge_function(key, rest.take_front(count));
    run.merged_functions.back().ordinal =
        namesakes[llvm::CachedHashStringRef(key.name, llvm::xxh3_64bits(key.name))]++;
    rest = rest.drop_front(count);
  }
  if (!run.count_lines(threads))
    return llvm::createStringError("inconsistent report: a variable's lines are damaged");
  return run;
}

/// Drops all but the smallest copy of each group, and puts the rows of one function side by side.
std::vector<RunReport::Row> RunReport::kept_function_rows() const {
  llvm::DenseMap<llvm::StringRef, std::pair<uint64_t, uint32_t>> kept_copies;
  for (auto [unit, tables] : llvm::enumerate(units)) {
    const v1::ObjectReport::Groups &groups = tables.report().groups();
    for (int group = 0; group < groups.name_size(); ++group) {
      std::pair<uint64_t, uint32_t> copy = {groups.code_bytes(group), unit};
      auto &kept = kept_copies.try_emplace(tables.string(groups.name(group)), copy).first->second;
      kept = std::min(kept, copy);
    }
  }

  struct Sortable {
    uint32_t line;
    uint64_t name_hash;
    Row row;
  };
  llvm::DenseMap<llvm::StringRef, std::vector<Sortable>> by_file;
  for (auto [unit, tables] : llvm::enumerate(units)) {
    std::vector<bool> is_kept = {true};
    for (uint32_t name : tables.report().groups().name())
      is_kept.push_back(kept_copies.lookup(tables.string(name)).second == unit);
    // A report lists its functions file by file.
    std::pair<const char *, std::vector<Sortable> *> last_file;
    for (auto [index, group] : llvm::enumerate(tables.report().functions().group())) {
      if (!is_kept[group])
        continue;
      FunctionKey key = tables.function_key(index);
      if (!last_file.second || key.file.data() != last_file.first)
        last_file = {key.file.data(), &by_file[key.file]};
      last_file.second->push_back(
          {key.line, llvm::xxh3_64bits(key.name), {uint32_t(unit), uint32_t(index)}});
    }
  }

  std::vector<llvm::StringRef> files(by_file.keys().begin(), by_file.keys().end());
  llvm::sort(files);
  std::vector<Row> rows;
  for (llvm::StringRef file : files) {
    std::vector<Sortable> &functions = by_file[file];
    llvm::sort(functions, [](const Sortable &a, const Sortable &b) {
      return std::tie(a.line, a.name_hash, a.row.unit) < std::tie(b.line, b.name_hash, b.row.unit);
    });
    for (const Sortable &function : functions)
      rows.push_back(function.row);
  }
  return rows;
}

void RunReport::merge_function(const FunctionKey &key, llvm::ArrayRef<Row> rows) {
  using KeyedRow = std::pair<VariableKey, Row>;
  llvm::SmallVector<KeyedRow, 16> keyed;
  for (Row row : rows) {
    const UnitTables &unit = units[row.unit];
    for (uint32_t at = unit.first_variable(row.index); at < unit.first_variable(row.index + 1);
         ++at)
      keyed.push_back({unit.variable_key(at, key.line), {row.unit, at}});
  }
  llvm::sort(keyed, [](const KeyedRow &a, const KeyedRow &b) {
    int by_name = a.first.name.compare(b.first.name);
    return by_name ? by_name < 0 : a.first < b.first;
  });

  Function function = {.key = key, .first_variable = uint32_t(merged_variables.size())};
  for (const auto &[variable_key, row] : keyed) {
    const Variable *previous = function.variable_count ? &merged_variables.back() : nullptr;
    if (!previous || previous->key != variable_key) {
      bool repeats_name = previous && previous->key.name == variable_key.name;
      merged_variables.push_back({.key = variable_key,
                                  .function = uint32_t(merged_functions.size()),
                                  .ordinal = repeats_name ? previous->ordinal + 1 : 0,
                                  .first_row = uint32_t(variable_rows.size())});
      ++function.variable_count;
    }
    ++merged_variables.back().row_count;
    variable_rows.push_back(row);
  }
  merged_functions.push_back(function);
}

bool RunReport::count_lines(unsigned threads) {
  constexpr size_t functions_per_job = 256;
  std::atomic<bool> is_whole = true;
  auto count_batch = [&](size_t job, unsigned) {
    LineList lines;
    for (Function &function : llvm::MutableArrayRef(merged_functions)
                                  .drop_front(job * functions_per_job)
                                  .take_front(functions_per_job)) {
      for (Variable &variable : llvm::MutableArrayRef(merged_variables)
                                    .slice(function.first_variable, function.variable_count)) {
        if (!collect_lines(variable, lines))
          is_whole = false;
        variable.scope_lines = lines.size();
        variable.available_lines =
            llvm::count_if(lines, [](const LineCounts &line) { return line.missing_stops == 0; });
        if (!lines.empty())
          function.last_line = std::max(function.last_line, lines.back().line);
      }
    }
  };
  parallel_for(llvm::divideCeil(merged_functions.size(), functions_per_job), threads, count_batch);
  return is_whole;
}

bool RunReport::collect_lines(const Variable &variable, LineList &lines) const {
  auto rows = llvm::ArrayRef(variable_rows).slice(variable.first_row, variable.row_count);
  bool is_whole = units[rows.front().unit].read_lines(rows.front().index, lines);
  LineList others;
  for (Row row : rows.drop_front()) {
    is_whole &= units[row.unit].read_lines(row.index, others);
    add_lines(lines, others);
  }
  return is_whole;
}

Counts RunReport::counts_of(const Variable &variable) const {
  auto rows = llvm::ArrayRef(variable_rows).slice(variable.first_row, variable.row_count);
  Counts counts = units[rows.front().unit].counts(rows.front().index);
  for (Row row : rows.drop_front())
    counts += units[row.unit].counts(row.index);
  return counts;
}

LineList RunReport::lines_of(const Variable &variable) const {
  LineList lines;
  collect_lines(variable, lines);
  return lines;
}

std::string RunReport::unit_missing(const Variable &variable, uint32_t line) const {
  LineList lines;
  for (Row row : llvm::ArrayRef(variable_rows).slice(variable.first_row, variable.row_count)) {
    units[row.unit].read_lines(row.index, lines);
    if (llvm::any_of(lines, [&](const LineCounts &each) {
          return each.line == line && each.missing_stops != 0;
        }))
      return units[row.unit].report().source();
  }
  return "";
}

bool RunReport::is_undescribed(llvm::StringRef function) const {
  return llvm::binary_search(undescribed, llvm::xxh3_64bits(function));
}

std::vector<uint32_t> RunReport::line_hashes(const std::string &file) const {
  for (const UnitTables &unit : units)
    if (auto found = unit.report().line_hashes().find(file);
        found != unit.report().line_hashes().end())
      return {found->second.values().begin(), found->second.values().end()};
  return {};
}

std::string RunReport::code_digest() const {
  std::vector<llvm::StringRef> digests;
  digests.reserve(units.size());
  for (const UnitTables &unit : units)
    digests.emplace_back(unit.report().code_digest());
  llvm::sort(digests);
  ChangeDigest digest;
  for (llvm::StringRef part : digests)
    digest.add(part);
  return digest.hex();
}

v1::LineMethod RunReport::line_method() const {
  v1::LineMethod method = v1::LINE_METHOD_UNSPECIFIED;
  for (const UnitTables &unit : units)
    if (v1::LineMethod own = unit.report().line_method(); own && own != method)
      method = method ? v1::LINE_METHOD_MIXED : own;
  return method;
}

std::vector<std::string> RunReport::problems() const {
  std::vector<std::string> all;
  for (const UnitTables &unit : units)
    llvm::append_range(all, unit.report().problems());
  return all;
}

} // namespace dwarfcov
