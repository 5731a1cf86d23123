#include "metrics/dwarf/address_lists.h"
#include "metrics/dwarf/line_table.h"
#include "metrics/dwarf/operation.h"
#include "metrics/dwarf/work_budget.h"
#include "metrics/dwarfdump_statistics/abstract_variables.h"

#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

namespace dwarfcov::dwarfdump {
namespace {

using namespace llvm::dwarf;

uint64_t hash_of(std::initializer_list<uint64_t> parts) {
  return llvm::xxh3_64bits(
      {reinterpret_cast<const uint8_t *>(parts.begin()), parts.size() * sizeof(uint64_t)});
}

/// llvm-dwarfdump never opens a dwz common file.
bool is_in_common_file(const AttributeValue &value) {
  return llvm::is_contained({DW_FORM_GNU_ref_alt, DW_FORM_ref_sup4, DW_FORM_ref_sup8,
                             DW_FORM_GNU_strp_alt, DW_FORM_strp_sup},
                            value.form);
}

EntryRef follow(const Entry &entry, Slot slot) {
  return entry.has(slot) && !is_in_common_file(entry[slot]) ? entry.reference(slot) : EntryRef();
}

/// The attributes of an entry, or for those that it lacks, of its origins.
struct InheritedAttributes {
  std::optional<llvm::StringRef> name, linkage_name;
  std::optional<uint64_t> file, line;
  bool has_type = false;

  explicit InheritedAttributes(const Entry &entry) {
    follow_origins(entry, [&](const Entry &link) {
      for (auto [text, slot] :
           {std::pair(&name, Slot(DW_AT_name)), {&linkage_name, Slot(DW_AT_linkage_name)}})
        if (!*text && link.has(slot))
          *text = is_in_common_file(link[slot]) ? "" : link.string(slot);
      for (auto [number, slot] :
           {std::pair(&file, Slot(DW_AT_decl_file)), {&line, Slot(DW_AT_decl_line)}})
        if (!*number && link.has(slot))
          *number = link.number(slot);
      has_type |= link.has(DW_AT_type);
      return !follow(link, link.origin_link());
    });
  }

  uint64_t name_hash() const {
    return llvm::xxh3_64bits(linkage_name.value_or("").empty() ? name.value_or("") : *linkage_name);
  }
};

/// llvm-dwarfdump stops looking at the first operation that LLVM 22 cannot decode.
bool has_entry_value(llvm::StringRef bytes, const Unit &unit) try {
  static constexpr uint8_t unknown_to_llvm[] = {
      DW_OP_const_type, DW_OP_deref_type, DW_OP_xderef_type, DW_OP_reinterpret,
      gnu_uninit,       gnu_const_type,   gnu_regval_type,   gnu_deref_type,
      gnu_convert,      gnu_reinterpret,  gnu_parameter_ref, gnu_variable_value};
  for (Cursor cursor(bytes, 0, unit.little_endian); !cursor.at_end();) {
    Operation operation = read_operation(cursor, unit.format);
    if (operation.code == DW_OP_entry_value)
      return true;
    if (operation.code == unknown_operation ||
        llvm::is_contained(unknown_to_llvm, operation.opcode))
      break;
  }
  return false;
} catch (const ReadError &) {
  return false;
}

size_t bucket_of(uint64_t covered, uint64_t scope) {
  if (covered == 0 || covered >= scope)
    return covered == 0 ? 0 : 11;
  return 1 + static_cast<size_t>(100.0 * covered / scope) / 10;
}

class UnitCounter {
public:
  UnitCounter(const Unit &unit, Statistics &counts, AbstractVariables &abstract)
      : unit(unit), counts(counts), abstract(abstract), budget(unit) {}

  void count_entries() {
    if (Entry root({&unit, unit.root}); root.has_children()) {
      Cursor cursor = root.children();
      count_children(cursor, {}, 0);
    }
  }

  void count_lines() {
    LineTable table(unit);
    LineRows lines;
    table.read_rows(lines);
    std::vector<uint64_t> files;
    files.reserve(table.file_count());
    for (size_t file = 0; file < table.file_count(); ++file)
      files.push_back(llvm::xxh3_64bits(table.path_of(file)));
    for (const Sequence &sequence : lines.sequences) {
      if (is_tombstone(sequence.begin))
        continue;
      add_to(counts.values[Statistics::line_bytes], sequence.end - sequence.begin);
      for (const LineRow &row : lines.rows_of(sequence).drop_back()) {
        ++counts.values[Statistics::line_rows];
        counts.values[Statistics::statement_rows] += row.is_stmt;
        (row.line ? counts.places : counts.places_on_line_zero)
            .insert(hash_of({row.file < files.size() ? files[row.file] : 0, row.line, row.column}));
        if (row.line == 0)
          add_to(counts.values[Statistics::line_zero_bytes], (&row)[1].address - row.address);
      }
    }
  }

private:
  struct Scope {
    uint64_t function = global_scope;
    /// The blocks between the function and here, by their positions. 0 outside any function.
    uint64_t path = 0;
    /// The size of the nearest enclosing scope that has any bytes.
    uint64_t bytes = 0;
    /// The ranges of the parent entry alone.
    RangeSpan ranges;
    bool is_inlined = false;
    llvm::SmallVectorImpl<uint64_t> *located_origins = nullptr;
  };

  uint64_t offset_of(const char *at) const { return unit.offset + (at - unit.begin); }
  /// llvm-dwarfdump knows only the tombstones at the top of the address space.
  bool is_tombstone(uint64_t address) const {
    return address >= llvm::maxUIntN(unit.format.AddrSize * 8) - 1;
  }

  void count_children(Cursor &cursor, const Scope &scope, unsigned depth) {
    check_nesting(depth);
    // llvm-dwarfdump keeps one byte of a position, so the 257th block is taken for the first.
    uint8_t blocks = 0, parameters = 0;
    while (depth > 0 || !cursor.at_end()) {
      const char *at = cursor.position();
      const Abbreviation *abbreviation = unit.next(cursor);
      if (!abbreviation)
        return;
      Tag tag = abbreviation->tag;
      Scope inner = scope;
      if (tag == DW_TAG_lexical_block || tag == DW_TAG_formal_parameter)
        inner.path =
            hash_of({scope.path, tag, tag == DW_TAG_lexical_block ? blocks++ : parameters++});
      bool is_scope = tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine ||
                      tag == DW_TAG_lexical_block;
      if (tag == DW_TAG_subroutine_type || (is_scope && abbreviation->has(DW_AT_declaration))) {
        unit.skip_tree(cursor, *abbreviation);
        continue;
      }
      Entry entry(unit, cursor, *abbreviation);
      if (is_scope) {
        count_scope(entry, at, cursor, inner, depth);
        continue;
      }
      count_other(entry, inner);
      inner.ranges = {};
      if (entry.has_children())
        count_children(cursor, inner, depth + 1);
    }
  }

  void count_scope(const Entry &entry, const char *at, Cursor &cursor, Scope scope,
                   unsigned depth) {
    counts.values[Statistics::inlined_call_sites] +=
        entry.has(DW_AT_call_file) && entry.has(DW_AT_call_line);
    bool is_function = entry.tag() != DW_TAG_lexical_block;
    if (is_function && entry.has(DW_AT_inline)) {
      if (entry.has_children())
        declare_variables(cursor, offset_of(at), depth + 1);
      return;
    }

    RangeSet ranges;
    read_ranges(entry, ranges);
    budget.spend(ranges.size());
    llvm::erase_if(ranges, [&](Range range) { return is_tombstone(range.begin); });
    uint64_t bytes = size_bytes(ranges);
    scope.ranges = ranges;
    scope.bytes = bytes ? bytes : scope.bytes;

    llvm::SmallVector<uint64_t, 8> located_origins;
    bool is_copy = is_function && entry.has(DW_AT_abstract_origin);
    if (is_copy)
      scope.located_origins = &located_origins;
    if (is_function)
      count_function(entry, bytes, scope);
    if (entry.has_children())
      count_children(cursor, scope, depth + 1);
    if (is_copy)
      abstract.add_copy(entry.number(DW_AT_abstract_origin), located_origins);
  }

  void count_function(const Entry &entry, uint64_t bytes, Scope &scope) {
    InheritedAttributes inherited(entry);
    scope.function = identify(inherited, entry.unit());
    scope.path = 1;
    FunctionCounts &function = counts.functions[scope.function];
    function.has_source_location |= inherited.file && inherited.line;
    bool is_inlined = entry.tag() == DW_TAG_inlined_subroutine;
    ++(is_inlined ? function.inlined_copies : function.out_of_line_copies);
    counts.values[Statistics::inlined_with_origin] +=
        is_inlined && entry.has(DW_AT_abstract_origin);
    if (!is_inlined || !scope.is_inlined)
      add_to(counts.values[is_inlined ? Statistics::inlined_bytes : Statistics::function_bytes],
             bytes);
    scope.is_inlined = is_inlined;
  }

  void declare_variables(Cursor &cursor, uint64_t function, unsigned depth) {
    unit.for_each_child(cursor, depth, [&](EntryRef child, const Abbreviation &abbreviation) {
      Tag tag = abbreviation.tag;
      if (is_variable(tag))
        abstract.declare(function, offset_of(child.at), tag == DW_TAG_variable ? local : parameter);
      if (tag != DW_TAG_lexical_block || !abbreviation.has_children)
        return unit.skip_tree(cursor, abbreviation);
      unit.skip_attributes(cursor, abbreviation);
      declare_variables(cursor, function, depth + 1);
    });
  }

  void count_other(const Entry &entry, const Scope &scope) {
    Tag tag = entry.tag();
    if (is_call_site(tag))
      ++counts.values[Statistics::call_sites];
    else if (tag == DW_TAG_call_site_parameter || tag == DW_TAG_GNU_call_site_parameter)
      ++counts.values[Statistics::call_site_parameters];
    else if (tag == DW_TAG_formal_parameter)
      count_variable(entry, parameter, scope);
    else if (tag == DW_TAG_variable && !entry.has(DW_AT_declaration))
      count_variable(entry, local, scope);
    else if (tag == DW_TAG_member && entry.has(DW_AT_const_value))
      count_variable(entry, member, scope);
  }

  void count_variable(const Entry &entry, Role role, const Scope &scope) {
    RoleCounts &sums = counts.roles[role];
    bool has_location = entry.has(DW_AT_location) || entry.has(DW_AT_const_value);
    if (has_location || !entry.has(DW_AT_abstract_origin))
      count_coverage(entry, scope, sums);
    else
      add_to(sums.values[RoleCounts::scope_bytes], scope.bytes);
    if (has_location && entry.has(DW_AT_abstract_origin) && scope.located_origins)
      scope.located_origins->push_back(entry.number(DW_AT_abstract_origin));

    EntryRef origin = follow(entry, DW_AT_abstract_origin);
    InheritedAttributes inherited(entry);
    uint64_t identity = scope.path ? hash_of({scope.path, inherited.name_hash()})
                                   : identify(inherited, origin ? *origin.unit : unit);
    counts.function_by_variable.try_emplace(hash_of({scope.function, identity}), scope.function);

    bool is_artificial = role != member && (origin ? Entry(origin) : entry).has(DW_AT_artificial);
    counts.values[Statistics::variables_with_location] += has_location;
    counts.values[Statistics::global_variables] +=
        scope.function == global_scope && (role != parameter || is_artificial);
    if (is_artificial)
      return;
    ++sums.values[RoleCounts::entries];
    sums.values[RoleCounts::with_source_location] += inherited.file && inherited.line;
    sums.values[RoleCounts::with_type] += inherited.has_type;
    sums.values[RoleCounts::with_location] += has_location;
  }

  void count_coverage(const Entry &entry, const Scope &scope, RoleCounts &sums) {
    locations.clear();
    if (entry.has(DW_AT_const_value))
      locations.push_back({.range = everywhere});
    else if (entry.has(DW_AT_location))
      read_locations(unit, entry[DW_AT_location], locations);
    budget.spend(locations.size() * (1 + scope.ranges.size() / 64));

    uint64_t listed = 0, covered = 0, by_entry_values = 0;
    for (const ListedLocation &location : locations) {
      if (location.range == everywhere) {
        listed = covered = scope.bytes;
        by_entry_values = 0;
        break;
      }
      if (is_tombstone(location.range.begin))
        continue;
      listed += location.range.end - location.range.begin;
      uint64_t overlap = 0;
      for (Range range : scope.ranges) {
        uint64_t begin = std::max(range.begin, location.range.begin);
        overlap += std::max(begin, std::min(range.end, location.range.end)) - begin;
      }
      covered += overlap;
      if (overlap && has_entry_value(location.expression, unit))
        by_entry_values += overlap;
    }

    add_to(sums.values[RoleCounts::listed_bytes], listed);
    if (scope.bytes == 0)
      return;
    add_to(sums.values[RoleCounts::scope_bytes], scope.bytes);
    add_to(sums.values[RoleCounts::covered_bytes], covered);
    add_to(sums.values[RoleCounts::entry_value_bytes], by_entry_values);
    ++sums.histogram[bucket_of(covered, scope.bytes)];
    ++sums.histogram_without_entry_values[bucket_of(covered - by_entry_values, scope.bytes)];
  }

  /// llvm-dwarfdump looks the file up in the table of `owner`, whichever unit gave its number. It
  /// finds no table for a split unit.
  uint64_t identify(const InheritedAttributes &inherited, const Unit &owner) {
    auto [file, is_new] = file_hashes.try_emplace({&owner, inherited.file.value_or(UINT64_MAX)});
    if (is_new) {
      std::string path;
      if (inherited.file && !owner.is_split)
        path = tables.try_emplace(&owner, owner).first->second.path_of(*inherited.file);
      file->second = llvm::xxh3_64bits(llvm::sys::path::filename(path));
    }
    return hash_of({inherited.name_hash(), file->second, inherited.line.value_or(0)});
  }

  const Unit &unit;
  Statistics &counts;
  AbstractVariables &abstract;
  WorkBudget budget;
  std::map<const Unit *, LineTable> tables;
  std::map<std::pair<const Unit *, uint64_t>, uint64_t> file_hashes;
  llvm::SmallVector<ListedLocation, 16> locations;
};

template <size_t size>
void add_all(std::array<uint64_t, size> &sums, const std::array<uint64_t, size> &parts) {
  for (auto [sum, part] : llvm::zip(sums, parts))
    add_to(sum, part);
}

} // namespace

void Statistics::add(Statistics &&other) {
  add_all(values, other.values);
  for (auto [sum, part] : llvm::zip(roles, other.roles)) {
    add_all(sum.values, part.values);
    add_all(sum.histogram, part.histogram);
    add_all(sum.histogram_without_entry_values, part.histogram_without_entry_values);
  }
  for (const auto &[function, part] : other.functions) {
    FunctionCounts &sum = functions[function];
    sum.out_of_line_copies += part.out_of_line_copies;
    sum.inlined_copies += part.inlined_copies;
    sum.has_source_location |= part.has_source_location;
  }
  function_by_variable.merge(other.function_by_variable);
  places.merge(other.places);
  places_on_line_zero.merge(other.places_on_line_zero);
}

Statistics collect_statistics(const DebugInfo &info, unsigned threads) {
  std::vector<Statistics> counts(threads);
  std::vector<AbstractVariables> unmatched(threads);
  throw_first(info.for_each_unit(threads, [&](const Unit &unit, size_t, unsigned worker) {
    AbstractVariables abstract;
    UnitCounter counter(unit, counts[worker], abstract);
    counter.count_entries();
    counter.count_lines();
    abstract.count_unlocated(counts[worker]);
    // The offsets of a split unit mean nothing outside it.
    if (!unit.is_split)
      unmatched[worker].add(std::move(abstract));
  }));

  for (unsigned worker = 1; worker < threads; ++worker) {
    counts[0].add(std::move(counts[worker]));
    unmatched[0].add(std::move(unmatched[worker]));
  }
  unmatched[0].count_unlocated(counts[0]);
  return std::move(counts[0]);
}

} // namespace dwarfcov::dwarfdump
