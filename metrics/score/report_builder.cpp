#include "metrics/score/report_builder.h"

#include "dwarfcov/v1/report.pb.h"
#include "metrics/model/packed_lines.h"
#include "metrics/object/read_error.h"

#include "llvm/ADT/CachedHashString.h"
#include "llvm/Support/xxhash.h"

#include <map>

namespace dwarfcov {
namespace {

std::strong_ordering order(const VariableCounts &a, const VariableCounts &b) {
  std::strong_ordering by_key = a.key <=> b.key;
  return by_key != 0 ? by_key : a.need <=> b.need;
}

/// A report is far larger than the caches, and is visited in no order. So each loop over functions
/// asks for the start of one that it will reach this many steps later.
constexpr size_t prefetch_distance = 6;

void prefetch(const void *start, size_t bytes) {
  for (size_t offset = 0; start && offset < bytes; offset += 64)
    __builtin_prefetch(static_cast<const char *>(start) + offset);
}

template <typename Function, typename Visit>
void for_each_function(llvm::ArrayRef<Function *> functions, Visit visit) {
  for (size_t at = 0; at < functions.size(); ++at) {
    if (at + 2 * prefetch_distance < functions.size())
      prefetch(functions[at + 2 * prefetch_distance], 256);
    if (at + prefetch_distance < functions.size())
      prefetch(functions[at + prefetch_distance]->variables.data(), 512);
    visit(*functions[at]);
  }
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
  function.variables = function.variables.take_front(kept);
}

void ReportBuilder::Shard::add_variables(Function &function,
                                         llvm::MutableArrayRef<const VariableSums *> variables) {
  llvm::MutableArrayRef<PackedVariable> &known = function.variables;
  size_t old_size = known.size(), at = 0;
  for (const VariableSums *variable : variables) {
    std::strong_ordering position = std::strong_ordering::less;
    while (at < old_size && (position = order(known[at], *variable)) < 0)
      ++at;
    bool is_old = position == 0;
    if (!is_old && (known.size() == old_size || order(known.back(), *variable) != 0)) {
      // An old array is never reused, so a new one is half as large again.
      if (known.size() == function.capacity) {
        function.capacity += known.empty() ? variables.size() : known.size() / 2 + 1;
        auto *larger = memory.Allocate<PackedVariable>(function.capacity);
        known = {larger, std::uninitialized_copy(known.begin(), known.end(), larger)};
      }
      auto *added = new (known.end()) PackedVariable();
      known = {known.data(), known.size() + 1};
      added->key = variable->key;
      added->key.name = variable->key.name.copy(memory);
      added->need = variable->need;
    }
    add(is_old ? known[at] : known.back(), variable->counts, variable->lines);
  }
  if (old_size > 0 && known.size() > old_size)
    std::ranges::sort(
        known, [](const PackedVariable &a, const PackedVariable &b) { return order(a, b) < 0; });
}

ReportBuilder::Function &ReportBuilder::find_or_add(Shard &shard, llvm::StringRef group,
                                                    const Arrival &arrival) {
  const FunctionKey &key = arrival.sums->key;
  // DenseMap reserves the two highest keys.
  Function *&first = shard.by_hash[arrival.hash >> 1];
  for (Function *function = first; function; function = function->next)
    if (function->key == key && function->group == group)
      return *function;
  first = new (shard.memory) Function{.key = key, .next = first};
  first->key.name = key.name.copy(shard.memory);
  shard.functions.push_back(first);
  std::lock_guard lock(mutex);
  if (!group.empty())
    first->group = group_bytes.try_emplace(group).first->getKey();
  auto file = functions_by_file.try_emplace(key.file).first;
  first->key.file = file->getKey();
  file->second.push_back({key.line, arrival.hash, first});
  return *first;
}

void ReportBuilder::add_functions(llvm::StringRef group, llvm::ArrayRef<FunctionSums> functions) {
  uint64_t group_hash = group.empty() ? 0 : llvm::xxh3_64bits(group) * 5;
  std::array<llvm::SmallVector<Arrival, 32>, shard_count> arrivals;
  for (auto [at, function] : llvm::enumerate(functions)) {
    if (at + prefetch_distance < functions.size())
      prefetch(functions[at + prefetch_distance].key.name.data(), 128);
    const FunctionKey &key = function.key;
    uint64_t hash =
        llvm::xxh3_64bits(key.name) + llvm::xxh3_64bits(key.file) * 3 + key.line + group_hash;
    arrivals[(hash >> 40) % shard_count].push_back({&function, hash});
    llvm::sort(function.variables,
               [](const VariableSums *a, const VariableSums *b) { return order(*a, *b) < 0; });
  }
  // Threads start at different shards, or one would follow the other from lock to lock.
  size_t first_shard = next_first_shard.fetch_add(7, std::memory_order_relaxed);
  for (size_t step = 0; step < shard_count; ++step) {
    size_t number = (first_shard + step) % shard_count;
    llvm::MutableArrayRef<Arrival> own = arrivals[number];
    if (own.empty())
      continue;
    Shard &shard = shards[number];
    std::lock_guard lock(shard.mutex);
    // In a loop of their own, these lookups wait for memory all at once.
    for (Arrival &arrival : own)
      arrival.known = shard.by_hash.lookup(arrival.hash >> 1);
    for (auto [at, arrival] : llvm::enumerate(own)) {
      if (at + 2 < own.size())
        prefetch(own[at + 2].known, 640);
      shard.add_variables(find_or_add(shard, group, arrival), arrival.sums->variables);
    }
  }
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
  std::vector<llvm::StringRef> files(functions_by_file.keys().begin(),
                                     functions_by_file.keys().end());
  llvm::sort(files);

  std::vector<Function *> sorted;
  for (llvm::StringRef file : files) {
    std::vector<Listed> &functions = functions_by_file[file];
    llvm::sort(functions, [](const Listed &a, const Listed &b) {
      return std::tie(a.line, a.hash, a.function->key.name, a.function->group) <
             std::tie(b.line, b.hash, b.function->key.name, b.function->group);
    });
    for (const Listed &listed : functions)
      sorted.push_back(listed.function);
  }
  return sorted;
}

void ReportBuilder::write_names(llvm::ArrayRef<Function *> functions, size_t variable_count,
                                bool is_linked, v1::ObjectReport &report) const {
  StringTable strings(*report.mutable_strings());
  llvm::DenseMap<const char *, uint32_t> group_numbers = {{nullptr, 0}};
  std::map<Arguments, uint32_t> need_numbers = {{{}, 0}};
  v1::ObjectReport::Functions &table = *report.mutable_functions();
  uint32_t *name = sized(report.mutable_variables()->mutable_name(), variable_count);
  uint32_t *need = sized(report.mutable_variables()->mutable_need(), variable_count);
  std::pair<const char *, uint32_t> last_file;
  for_each_function(functions, [&](const Function &function) {
    auto [group, is_new] = group_numbers.try_emplace(function.group.data(), group_numbers.size());
    if (is_new) {
      report.mutable_groups()->add_name(strings.share(function.group));
      report.mutable_groups()->add_code_bytes(group_bytes.lookup(function.group));
    }
    table.add_group(group->second);
    table.add_name(is_linked ? strings.append(function.key.name)
                             : strings.share(function.key.name));
    if (function.key.file.data() != last_file.first)
      last_file = {function.key.file.data(), strings.share(function.key.file)};
    table.add_file(last_file.second);
    table.add_line(function.key.line);
    table.add_variable_count(function.variables.size());
    for (const PackedVariable &variable : function.variables) {
      *name++ = strings.share(variable.key.name);
      auto [number, is_new_need] = need_numbers.try_emplace(variable.need, need_numbers.size());
      if (is_new_need)
        add_arguments(*report.mutable_needs(), variable.need);
      *need++ = number->second;
    }
  });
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
  std::atomic<size_t> variable_count = 0, line_bytes = 0, name_bytes = 0;
  parallel_for(1 + shards.size(), threads, [&](size_t job, unsigned) {
    if (job == 0) {
      functions = sorted_functions();
      return;
    }
    size_t rows = 0, bytes = 0, names = 0;
    Shard &shard = shards[job - 1];
    for_each_function<Function>(shard.functions, [&](Function &function) {
      shard.resolve_entry_values(function, described, is_linked);
      rows += function.variables.size();
      names += function.key.name.size() + 1;
      for (const PackedVariable &variable : function.variables) {
        bytes += variable.line_bytes;
        names += variable.key.name.size() + 1;
      }
    });
    variable_count += rows;
    line_bytes += bytes;
    name_bytes += names;
  });
  if (std::max<size_t>(variable_count, line_bytes) > INT32_MAX)
    throw_error("its report would pass 2 GiB");

  // The two jobs fill different columns.
  NumberWriter numbers(*report.mutable_variables(), variable_count);
  std::string &lines = *report.mutable_lines();
  lines.reserve(line_bytes);
  // Variables share most names, which leaves room for those of files.
  report.mutable_strings()->reserve(name_bytes);
  parallel_for(2, threads, [&](size_t job, unsigned) {
    if (job == 0)
      return write_names(functions, variable_count, is_linked, report);
    for_each_function<Function>(functions, [&](const Function &function) {
      for (const PackedVariable &variable : function.variables) {
        numbers.write(variable, function.key.line);
        lines += variable.lines();
      }
    });
  });
}

} // namespace dwarfcov
