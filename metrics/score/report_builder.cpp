#include "metrics/score/report_builder.h"

#include "dwarfcov/v1/report.pb.h"
#include "metrics/model/packed_lines.h"
#include "metrics/object/read_error.h"

#include "llvm/ADT/CachedHashString.h"
#include "llvm/Support/xxhash.h"

#include <atomic>
#include <map>

namespace dwarfcov {
namespace {

std::strong_ordering order(const VariableCounts &a, const VariableCounts &b) {
  std::strong_ordering by_key = a.key <=> b.key;
  return by_key != 0 ? by_key : a.need <=> b.need;
}

void add_arguments(v1::ObjectReport::Arguments &table, const Arguments &arguments) {
  table.add_function(arguments.function);
  table.add_registers(arguments.registers);
}

/// Gives a column its final length. Adding to it row by row is a call into libprotobuf each time.
template <typename T> T *sized(google::protobuf::RepeatedField<T> *column, size_t rows) {
  column->Reserve(rows);
  return rows ? column->AddNAlreadyReserved(rows) : nullptr;
}

class StringTable {
public:
  explicit StringTable(std::string &strings) : strings(strings) {}

  /// Adds a string that rarely repeats, and so is not worth looking up.
  uint32_t append(llvm::StringRef text) {
    strings.append(text.data(), text.size()).push_back('\0');
    return count++;
  }

  uint32_t share(llvm::StringRef text) {
    auto [entry, is_new] =
        indexes.try_emplace(llvm::CachedHashStringRef(text, llvm::xxh3_64bits(text)), count);
    return is_new ? append(text) : entry->second;
  }

private:
  std::string &strings;
  uint32_t count = 0;
  llvm::DenseMap<llvm::CachedHashStringRef, uint32_t> indexes;
};

/// Writes the columns that need no table of strings, one row at a time.
class NumberWriter {
public:
  NumberWriter(v1::ObjectReport::Variables &table, size_t rows)
      : repeat(sized(table.mutable_repeat(), rows)),
        line_bytes(sized(table.mutable_line_bytes(), rows)),
        line_offset(sized(table.mutable_line_offset(), rows)),
        is_parameter(sized(table.mutable_is_parameter(), rows)) {
    for (uint64_t *&column : counts)
      column = sized(table.add_counts()->mutable_values(), rows);
  }

  void write(const PackedVariable &variable, uint32_t function_line) {
    *line_offset++ = variable.key.line - function_line;
    *repeat++ = variable.key.repeat;
    *is_parameter++ = variable.key.is_parameter;
    *line_bytes++ = variable.line_bytes;
    for (auto [column, count] : llvm::zip(counts, variable.counts.values))
      *column++ = count;
  }

private:
  uint32_t *repeat, *line_bytes;
  int32_t *line_offset;
  bool *is_parameter;
  std::array<uint64_t *, Counts::column_count> counts;
};

} // namespace

void ReportBuilder::Shard::add(PackedVariable &sum, const Counts &counts,
                               llvm::ArrayRef<LineCounts> added) {
  sum.counts += counts;
  if (added.empty())
    return;
  if (sum.line_bytes > 0) {
    unpack_lines(sum.lines(), lines);
    add_lines(lines, added);
    added = lines;
  }
  pack_lines(added, packed);
  // An old buffer is never reused, so the new one grows by half, which keeps the waste linear.
  if (packed.size() > sum.buffer.size()) {
    size_t size = packed.size() + sum.buffer.size() / 2;
    sum.buffer = {memory.Allocate<char>(size), size};
  }
  llvm::copy(packed, sum.buffer.begin());
  sum.line_bytes = packed.size();
}

/// Folds the rows whose need is decided into their variable's own row, which precedes them.
void ReportBuilder::Shard::resolve_entry_values(Function &function,
                                                const DescribedArguments &described,
                                                bool is_linked) {
  PackedVariable *own = nullptr;
  size_t kept = 0;
  for (PackedVariable &variable : function.variables) {
    bool is_met = variable.need.registers && described.contains(variable.need);
    if (variable.need.registers && (is_met || is_linked)) {
      unpack_lines(variable.lines(), needing_lines);
      if (!is_met) {
        variable.counts.leave_unresolved();
        for (LineCounts &line : needing_lines)
          line.leave_unresolved();
      }
      assert(own && own->key == variable.key);
      add(*own, variable.counts, needing_lines);
      continue;
    }
    PackedVariable &slot = function.variables[kept++];
    if (&slot != &variable)
      slot = variable;
    if (!slot.need.registers)
      own = &slot;
  }
  function.variables.truncate(kept);
}

void ReportBuilder::add_function(llvm::StringRef group, const FunctionKey &key,
                                 llvm::MutableArrayRef<const VariableSums *> variables) {
  llvm::sort(variables,
             [](const VariableSums *a, const VariableSums *b) { return order(*a, *b) < 0; });
  uint64_t hash = llvm::xxh3_64bits(key.name) + llvm::xxh3_64bits(key.file) * 3 + key.line;
  if (!group.empty())
    hash += llvm::xxh3_64bits(group) * 5;
  Shard &shard = shards[(hash >> 40) % shards.size()];
  std::lock_guard lock(shard.mutex);

  // DenseMap reserves the two highest keys.
  Function *&first = shard.by_hash[hash >> 1];
  Function *function = first;
  while (function && (function->key != key || function->group != group))
    function = function->next;
  if (!function) {
    first = function = &shard.functions.emplace_back(Function{
        .group = shard.shared_strings.save(group),
        .key = {key.name.copy(shard.memory), shard.shared_strings.save(key.file), key.line},
        .hash = hash,
        .next = first});
    function->variables.reserve(variables.size());
  }

  llvm::SmallVectorImpl<PackedVariable> &known = function->variables;
  size_t old_size = known.size(), at = 0;
  for (const VariableSums *variable : variables) {
    while (at < old_size && order(known[at], *variable) < 0)
      ++at;
    bool is_old = at < old_size && order(known[at], *variable) == 0;
    if (!is_old && (known.size() == old_size || order(known.back(), *variable) != 0)) {
      PackedVariable &added = known.emplace_back();
      added.key = variable->key;
      added.key.name = variable->key.name.copy(shard.memory);
      added.need = variable->need;
    }
    shard.add(is_old ? known[at] : known.back(), variable->counts, variable->lines);
  }
  if (old_size > 0 && known.size() > old_size)
    llvm::sort(known,
               [](const PackedVariable &a, const PackedVariable &b) { return order(a, b) < 0; });
}

void ReportBuilder::add_group_code(llvm::StringRef group, uint64_t code_bytes) {
  std::lock_guard lock(mutex);
  group_bytes[group] += code_bytes;
}

void ReportBuilder::add_supplies(llvm::ArrayRef<Supply> added) {
  std::lock_guard lock(mutex);
  llvm::append_range(supplies, added);
}

/// Sorts by file and line, which puts similar names side by side for the compressor.
std::vector<ReportBuilder::Function *> ReportBuilder::sorted_functions() {
  llvm::DenseMap<llvm::StringRef, std::vector<Function *>> by_file;
  for (Shard &shard : shards)
    for (Function &function : shard.functions)
      by_file[function.key.file].push_back(&function);
  std::vector<llvm::StringRef> files(by_file.keys().begin(), by_file.keys().end());
  llvm::sort(files);

  std::vector<Function *> sorted;
  for (llvm::StringRef file : files) {
    std::vector<Function *> &functions = by_file[file];
    llvm::sort(functions, [](const Function *a, const Function *b) {
      return std::tie(a->key.line, a->hash, a->key.name, a->group) <
             std::tie(b->key.line, b->hash, b->key.name, b->group);
    });
    llvm::append_range(sorted, functions);
  }
  return sorted;
}

void ReportBuilder::write_names(llvm::ArrayRef<Function *> functions, size_t variable_count,
                                bool is_linked, v1::ObjectReport &report) const {
  StringTable strings(*report.mutable_strings());
  llvm::DenseMap<llvm::StringRef, uint32_t> group_numbers = {{"", 0}};
  std::map<Arguments, uint32_t> need_numbers = {{{}, 0}};
  v1::ObjectReport::Functions &table = *report.mutable_functions();
  uint32_t *name = sized(report.mutable_variables()->mutable_name(), variable_count);
  uint32_t *need = sized(report.mutable_variables()->mutable_need(), variable_count);
  for (const Function *function : functions) {
    auto [group, is_new] = group_numbers.try_emplace(function->group, group_numbers.size());
    if (is_new) {
      report.mutable_groups()->add_name(strings.share(function->group));
      report.mutable_groups()->add_code_bytes(group_bytes.lookup(function->group));
    }
    table.add_group(group->second);
    table.add_name(is_linked ? strings.append(function->key.name)
                             : strings.share(function->key.name));
    table.add_file(strings.share(function->key.file));
    table.add_line(function->key.line);
    table.add_variable_count(function->variables.size());
    for (const PackedVariable &variable : function->variables) {
      *name++ = strings.share(variable.key.name);
      auto [number, is_new_need] = need_numbers.try_emplace(variable.need, need_numbers.size());
      if (is_new_need)
        add_arguments(*report.mutable_needs(), variable.need);
      *need++ = number->second;
    }
  }
}

void ReportBuilder::write(v1::ObjectReport &report, bool is_linked, unsigned threads) && {
  if (!is_linked) {
    llvm::sort(supplies);
    supplies.erase(llvm::unique(supplies), supplies.end());
    for (const Supply &supply : supplies) {
      add_arguments(*report.mutable_supplied(), supply.arguments);
      add_arguments(*report.mutable_supplied_if(), supply.condition);
    }
  }
  DescribedArguments described(std::move(supplies));

  // Sorting reads only the functions' keys and resolving only their variables, so both run at once.
  std::vector<Function *> functions;
  std::atomic<size_t> variable_count = 0, line_bytes = 0;
  parallel_for(1 + shards.size(), threads, [&](size_t job, unsigned) {
    if (job == 0) {
      functions = sorted_functions();
      return;
    }
    size_t rows = 0, bytes = 0;
    for (Function &function : shards[job - 1].functions) {
      shards[job - 1].resolve_entry_values(function, described, is_linked);
      rows += function.variables.size();
      for (const PackedVariable &variable : function.variables)
        bytes += variable.line_bytes;
    }
    variable_count += rows;
    line_bytes += bytes;
  });
  if (std::max<size_t>(variable_count, line_bytes) > INT32_MAX)
    throw_error("its report would pass 2 GiB");

  // The two jobs fill different columns.
  NumberWriter numbers(*report.mutable_variables(), variable_count);
  std::string &lines = *report.mutable_lines();
  lines.reserve(line_bytes);
  parallel_for(2, threads, [&](size_t job, unsigned) {
    if (job == 0)
      return write_names(functions, variable_count, is_linked, report);
    for (const Function *function : functions) {
      for (const PackedVariable &variable : function->variables) {
        numbers.write(variable, function->key.line);
        lines += variable.lines();
      }
    }
  });
}

} // namespace dwarfcov
