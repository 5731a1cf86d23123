#include "metrics/dwarf/function_index.h"

#include "metrics/dwarf/address_lists.h"
#include "metrics/dwarf/declarations.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// Some assemblers pad the end of a unit, by up to this many bytes.
constexpr size_t max_padding_bytes = 16;
constexpr size_t prefetch_bytes = 1024;

struct Candidate {
  uint64_t address;
  llvm::StringRef name;
  size_t unit;
  const char *entry;
};

/// gold leaves the functions of a discarded section at their offsets in it, and large offsets land
/// in real code. But the unit's own range for that section then starts at 0.
class DiscardedSections {
public:
  DiscardedSections(const Unit &unit, const CodeMap &code) {
    if (!code.is_linked() || code.has_code({0, 1}))
      return;
    const Unit &owner = unit.skeleton_or_self();
    read_ranges(Entry({&owner, owner.root}), kept);
    for (Range range : kept)
      if (range.begin == 0)
        end = std::max(end, range.end);
    llvm::erase_if(kept, [](Range range) { return range.begin == 0; });
    normalize(kept);
  }

  bool hold(Range range) const { return range.end <= end && !contains(kept, range); }

private:
  RangeSet kept;
  uint64_t end = 0;
};

/// No function with code is nested in these, so a sibling link may skip them.
bool has_no_functions(const Abbreviation &abbreviation) {
  return abbreviation.tag == DW_TAG_inlined_subroutine ||
         abbreviation.tag == DW_TAG_enumeration_type ||
         (abbreviation.tag == DW_TAG_subprogram && abbreviation.has(DW_AT_declaration));
}

void scan_unit(const Unit &unit, size_t unit_index, const CodeMap &code,
               std::vector<Candidate> &found) {
  DiscardedSections discarded(unit, code);
  WorkBudget budget(unit);
  RangeSet ranges;
  Cursor cursor = unit.cursor_at(unit.root);
  size_t depth = 0;
  const char *next_prefetch = unit.root;
  do {
    const char *at = cursor.position();
    // Skipping defeats the processor's own prefetching, and these bytes are not in the cache yet.
    if (at >= next_prefetch && cursor.remaining() >= 3 * prefetch_bytes) {
      for (size_t offset = 0; offset < prefetch_bytes + 256; offset += 64)
        __builtin_prefetch(at + prefetch_bytes + offset);
      next_prefetch = at + prefetch_bytes;
    }
    const Abbreviation *abbreviation = unit.next(cursor);
    if (!abbreviation) {
      --depth;
      continue;
    }
    if (abbreviation->has(DW_AT_sibling) && has_no_functions(*abbreviation)) {
      unit.skip_tree(cursor, *abbreviation);
      continue;
    }
    depth += abbreviation->has_children;
    if (abbreviation->tag != DW_TAG_subprogram ||
        !(abbreviation->has(DW_AT_low_pc) || abbreviation->has(DW_AT_ranges))) {
      unit.skip_attributes(cursor, *abbreviation);
      continue;
    }
    Entry function(unit, cursor, *abbreviation);
    read_code_ranges(function, code, ranges);
    budget.spend(ranges.size());
    if (ranges.empty() || discarded.hold(ranges.front()))
      continue;
    llvm::StringRef name = Declaration(function).function_name();
    if (ranges.front().begin != 0 || code.is_at_zero(name))
      found.push_back({ranges.front().begin, name, unit_index, at});
  } while (depth > 0 && !(depth == 1 && cursor.at_end()));
  if (cursor.remaining() > max_padding_bytes)
    throw_corrupt("a unit's entries end before the unit does");
}

int compare_names(llvm::StringRef a, llvm::StringRef b) {
  return a.data() == b.data() && a.size() == b.size() ? 0 : a.compare(b);
}

/// Of duplicates, the linker kept the first. Of folded functions any would do, and choosing by name
/// makes the result the same in any link order.
void sort_by_preference(std::vector<Candidate> &candidates) {
  std::ranges::sort(candidates, [](const Candidate &a, const Candidate &b) {
    if (a.address != b.address)
      return a.address < b.address;
    int by_name = compare_names(a.name, b.name);
    return by_name ? by_name < 0 : std::tie(a.unit, a.entry) < std::tie(b.unit, b.entry);
  });
}

} // namespace

void read_code_ranges(const Entry &function, const CodeMap &code, RangeSet &ranges) {
  read_ranges(function, ranges);
  llvm::erase_if(ranges, [&](Range range) { return !code.has_code(range); });
  normalize(ranges);
}

const char *find_function(const Unit &unit, const CodeMap &code, uint64_t address) {
  std::vector<Candidate> functions;
  scan_unit(unit, 0, code, functions);
  RangeSet ranges;
  for (const Candidate &function : functions) {
    read_code_ranges(Entry({&unit, function.entry}), code, ranges);
    if (contains(ranges, {address, address + 1}))
      return function.entry;
  }
  return nullptr;
}

std::optional<std::vector<const char *>> FunctionClaims::claim(const Unit &unit) {
  std::vector<Candidate> candidates;
  scan_unit(unit, 0, code, candidates);
  sort_by_preference(candidates);
  std::vector<const char *> entries;
  for (const Candidate &candidate : candidates) {
    // DenseMap reserves the two highest keys.
    if (candidate.address >= UINT64_MAX - 1)
      return std::nullopt;
    auto [claimed, is_new] = names_by_address.try_emplace(candidate.address, candidate.name);
    if (is_new)
      entries.push_back(candidate.entry);
    else if (compare_names(candidate.name, claimed->second) < 0)
      return std::nullopt;
  }
  llvm::sort(entries);
  return entries;
}

FunctionIndex index_functions(const DebugInfo &info, unsigned threads) {
  std::vector<std::vector<Candidate>> found(threads);
  auto scan = [&](const Unit &unit, size_t at, unsigned worker) {
    scan_unit(unit, at, info.code(), found[worker]);
  };
  FunctionIndex index = {.problems = info.problems()};
  llvm::append_range(index.problems, info.for_each_unit(threads, scan));
  std::vector<Candidate> all;
  for (const std::vector<Candidate> &part : found)
    llvm::append_range(all, part);

  sort_by_preference(all);
  index.entries.resize(info.units().size());
  for (auto [at, candidate] : llvm::enumerate(all))
    if (at == 0 || all[at - 1].address != candidate.address)
      index.entries[candidate.unit].push_back(candidate.entry);
  for (std::vector<const char *> &entries : index.entries)
    llvm::sort(entries);
  return index;
}

} // namespace dwarfcov
