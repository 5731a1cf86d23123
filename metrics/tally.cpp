#include "metrics/tally.h"

#include "dwarfcov/v1/report.pb.h"
#include "metrics/packed_lines.h"
#include "metrics/unreadable.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/xxhash.h"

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

class TableWriter {
public:
  TableWriter(v1::ObjectReport &report, size_t variable_count, size_t line_bytes) : report(report) {
    v1::ObjectReport::Variables &variables = *report.mutable_variables();
    name = sized(variables.mutable_name(), variable_count);
    line_offset = sized(variables.mutable_line_offset(), variable_count);
    repeat = sized(variables.mutable_repeat(), variable_count);
    is_parameter = sized(variables.mutable_is_parameter(), variable_count);
    need = sized(variables.mutable_need(), variable_count);
    lines_owned = sized(variables.mutable_line_bytes(), variable_count);
    for (uint64_t *&column : counts)
      column = sized(variables.add_counts()->mutable_values(), variable_count);
    report.mutable_lines()->reserve(line_bytes);
  }

  /// Function names rarely repeat, so they are not worth looking up.
  uint32_t append_string(llvm::StringRef text) {
    report.mutable_strings()->append(text.data(), text.size()).push_back('\0');
    return string_count++;
  }

  uint32_t shared_string(llvm::StringRef text) {
    auto [entry, is_new] = string_indexes.try_emplace(text, string_count);
    return is_new ? append_string(text) : entry->second;
  }

  void write_variable(const PackedVariable &variable, uint32_t function_line) {
    *name++ = shared_string(variable.key.name);
    *line_offset++ = variable.key.line - function_line;
    *repeat++ = variable.key.repeat;
    *is_parameter++ = variable.key.is_parameter;
    *need++ = variable.need.registers ? need_number(variable.need) : 0;
    *lines_owned++ = variable.lines.size();
    for (auto [column, count] : llvm::zip(counts, variable.counts.values))
      *column++ = count;
    report.mutable_lines()->append(variable.lines.data(), variable.lines.size());
  }

private:
  uint32_t need_number(const Arguments &need) {
    auto [entry, is_new] = need_numbers.try_emplace(need, need_numbers.size() + 1);
    if (is_new)
      add_arguments(*report.mutable_needs(), need);
    return entry->second;
  }

  v1::ObjectReport &report;
  /// The next row of each column.
  uint32_t *name, *repeat, *need, *lines_owned;
  int32_t *line_offset;
  bool *is_parameter;
  std::array<uint64_t *, Counts::column_count> counts;
  uint32_t string_count = 0;
  llvm::DenseMap<llvm::StringRef, uint32_t> string_indexes;
  std::map<Arguments, uint32_t> need_numbers;
};

} // namespace

void Tally::Packer::add(PackedVariable &sum, const Counts &counts,
                        llvm::ArrayRef<LineCounts> added) {
  sum.counts += counts;
  if (added.empty())
    return;
  if (!sum.lines.empty()) {
    unpack_lines(llvm::toStringRef(sum.lines), lines);
    add_lines(lines, added);
    added = lines;
  }
  pack_lines(added, packed);
  sum.lines.assign(packed);
}

/// Folds the rows whose need is decided into their variable's own row, which precedes them.
void Tally::settle_needs(Function &function, const DescribedArguments &described, bool is_linked) {
  PackedVariable *own = nullptr;
  size_t kept = 0;
  LineList lines;
  for (PackedVariable &variable : function.variables) {
    bool is_met = variable.need.registers && described.contains(variable.need);
    if (variable.need.registers && (is_met || is_linked)) {
      unpack_lines(llvm::toStringRef(variable.lines), lines);
      if (!is_met) {
        variable.counts.leave_unresolved();
        for (LineCounts &line : lines)
          line.leave_unresolved();
      }
      assert(own && own->key == variable.key);
      shards.front().packer.add(*own, variable.counts, lines);
      continue;
    }
    PackedVariable &slot = function.variables[kept++];
    if (&slot != &variable)
      slot = std::move(variable);
    if (!slot.need.registers)
      own = &slot;
  }
  function.variables.truncate(kept);
}

void Tally::add_function(llvm::StringRef group, const FunctionKey &key,
                         llvm::MutableArrayRef<const VariableTally *> variables) {
  llvm::sort(variables,
             [](const VariableTally *a, const VariableTally *b) { return order(*a, *b) < 0; });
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
  for (const VariableTally *variable : variables) {
    while (at < old_size && order(known[at], *variable) < 0)
      ++at;
    bool is_old = at < old_size && order(known[at], *variable) == 0;
    if (!is_old && (known.size() == old_size || order(known.back(), *variable) != 0)) {
      PackedVariable &added = known.emplace_back();
      added.key = variable->key;
      added.key.name = variable->key.name.copy(shard.memory);
      added.need = variable->need;
    }
    shard.packer.add(is_old ? known[at] : known.back(), variable->counts, variable->lines);
  }
  if (old_size > 0 && known.size() > old_size)
    llvm::sort(known,
               [](const PackedVariable &a, const PackedVariable &b) { return order(a, b) < 0; });
}

void Tally::add_group_code(llvm::StringRef group, uint64_t code_bytes) {
  std::lock_guard lock(mutex);
  group_bytes[group] += code_bytes;
}

void Tally::add_supplies(llvm::ArrayRef<Supply> added) {
  std::lock_guard lock(mutex);
  llvm::append_range(supplies, added);
}

/// By file and line, which puts similar names side by side for the compressor.
std::vector<Tally::Function *> Tally::sorted_functions() {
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

void Tally::write(v1::ObjectReport &report, bool is_linked) && {
  if (!is_linked) {
    llvm::sort(supplies);
    supplies.erase(llvm::unique(supplies), supplies.end());
    for (const Supply &supply : supplies) {
      add_arguments(*report.mutable_supplied(), supply.arguments);
      add_arguments(*report.mutable_supplied_if(), supply.condition);
    }
  }
  DescribedArguments described(std::move(supplies));

  std::vector<Function *> functions = sorted_functions();
  size_t variable_count = 0, line_bytes = 0;
  for (Function *function : functions) {
    settle_needs(*function, described, is_linked);
    variable_count += function->variables.size();
    for (const PackedVariable &variable : function->variables)
      line_bytes += variable.lines.size();
  }
  if (std::max(variable_count, line_bytes) > INT32_MAX)
    refuse("its report would pass 2 GiB");

  TableWriter writer(report, variable_count, line_bytes);
  llvm::DenseMap<llvm::StringRef, uint32_t> group_numbers = {{"", 0}};
  v1::ObjectReport::Functions &table = *report.mutable_functions();
  for (Function *function : functions) {
    auto [group, is_new] = group_numbers.try_emplace(function->group, group_numbers.size());
    if (is_new) {
      report.mutable_groups()->add_name(writer.shared_string(function->group));
      report.mutable_groups()->add_code_bytes(group_bytes.lookup(function->group));
    }
    table.add_group(group->second);
    table.add_name(is_linked ? writer.append_string(function->key.name)
                             : writer.shared_string(function->key.name));
    table.add_file(writer.shared_string(function->key.file));
    table.add_line(function->key.line);
    table.add_variable_count(function->variables.size());
    for (const PackedVariable &variable : function->variables)
      writer.write_variable(variable, function->key.line);
    function->variables.clear();
  }
}

} // namespace dwarfcov
