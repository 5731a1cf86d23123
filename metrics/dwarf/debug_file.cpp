#include "metrics/dwarf/debug_file.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// The sections that the columns of a package's index stand for, by their numbers.
constexpr Section none = Section::count;
constexpr Section gnu_columns[] = {none, Section::info, Section::types,       Section::abbrev,
                                   none, Section::loc,  Section::str_offsets, none,
                                   none};
constexpr Section standard_columns[] = {
    none, Section::info,    none, Section::abbrev, none, Section::loclists, Section::str_offsets,
    none, Section::rnglists};

/// The sizes of the shortest header of a unit, and of the longest length in one.
constexpr size_t min_header_bytes = 11, max_length_bytes = 12;

void read_header(Unit &unit, Cursor header, Section section) {
  uint16_t version = unit.format.Version = header.fixed(2);
  if (version < 2 || version > 5)
    throw_error("corrupt or unknown DWARF version " + llvm::Twine(version));
  uint8_t type = section == Section::types ? DW_UT_type : DW_UT_compile;
  if (version == 5) {
    type = header.byte();
    unit.format.AddrSize = header.byte();
  }
  unit.abbreviations_offset = header.fixed(unit.offset_size());
  if (version < 5)
    unit.format.AddrSize = header.byte();
  if (!llvm::is_contained({2, 4, 8}, unit.format.AddrSize) || !isUnitType(type))
    throw_corrupt("a unit has an unknown type or address size");

  unit.is_type_unit = type == DW_UT_type || type == DW_UT_split_type;
  if (unit.is_type_unit || type == DW_UT_skeleton || type == DW_UT_split_compile)
    unit.id = header.fixed(8);
  if (unit.is_type_unit) {
    uint64_t offset = header.fixed(unit.offset_size());
    if (offset >= uint64_t(unit.end - unit.begin))
      throw_corrupt("a type lies outside its unit");
    unit.type_entry = unit.begin + offset;
  }
  unit.root = header.position();
}

void read_root(Unit &unit) {
  Entry root({&unit, unit.root});
  if (unit.is_split && unit.format.Version == 5) {
    // A split unit's tables start right after their headers.
    unit.str_offsets_base = 2 * unit.offset_size();
    unit.rnglists_base = unit.loclists_base = 2 * unit.offset_size() + 4;
  } else {
    unit.str_offsets_base = root.number(DW_AT_str_offsets_base);
    unit.rnglists_base = root.number(DW_AT_rnglists_base);
    unit.loclists_base = root.number(DW_AT_loclists_base);
  }
  if (root.has(DW_AT_GNU_dwo_id))
    unit.id = root.number(DW_AT_GNU_dwo_id);
  unit.name = root.string(DW_AT_name);
  unit.directory = root.string(DW_AT_comp_dir);
  unit.producer = root.string(DW_AT_producer);
  if (unit.is_split)
    return;
  unit.addr_base = root.number(DW_AT_addr_base);
  unit.gnu_ranges_base = root.number(DW_AT_GNU_ranges_base);
  if (root.has(DW_AT_stmt_list))
    unit.line_table = root.number(DW_AT_stmt_list);
  if (root.has(DW_AT_low_pc))
    unit.base_address = unit.address(root[DW_AT_low_pc]);
  // A skeleton without code stands for a clang module, which has only types.
  if (root.has(DW_AT_low_pc) || root.has(DW_AT_ranges))
    unit.split_name = root.string(DW_AT_dwo_name);
}

} // namespace

std::string describe_unit(const Unit &unit) {
  std::string text = "unit at 0x" + llvm::Twine::utohexstr(unit.offset).str();
  if (!unit.name.empty())
    text += " (" + unit.name.str() + ")";
  return unit.skeleton ? unit.file->object().input.name + ": " + text : text;
}

DebugFile::DebugFile(Object object, SectionSet set, DebugFile *common, unsigned threads,
                     Loading loading)
    : source(std::move(object)), set(set), loaded(load_sections(source, set, threads, loading)),
      common(common), threads(threads), table_memory_by_thread(threads) {
  // A package's index changes units, which must come before any of them is handed out.
  if (is_streamed() && sections()[Section::cu_index].empty() &&
      sections()[Section::tu_index].empty())
    info_units.reserve(sections()[Section::info].size() / min_header_bytes);
  else
    finish();
}

void DebugFile::finish() {
  if (is_finished)
    return;
  if (is_streamed())
    loaded.info_stream->wait_for(SIZE_MAX);
  std::lock_guard lock(mutex);
  if (is_finished)
    return;
  while (read_header_at(Section::info, next_info_offset))
    continue;
  for (uint64_t offset = 0; read_header_at(Section::types, offset);)
    continue;
  apply_package_index(Section::cu_index, Section::info);
  apply_package_index(Section::tu_index,
                      sections()[Section::types].empty() ? Section::info : Section::types);
  read_roots(threads);
  for (Unit &unit : all_units)
    if (unit.abbreviations && (unit.is_type_unit || unit.is_split))
      (unit.is_type_unit ? type_units : split_units).try_emplace(unit.id, &unit);
  is_finished = true;
}

std::vector<std::string> DebugFile::problems() const {
  auto all = llvm::concat<const std::string>(header_problems, table_problems, root_problems);
  return {all.begin(), all.end()};
}

/// Reads the next unit of a streamed section. Returns false if no more will come.
bool DebugFile::read_more_units() {
  std::lock_guard lock(mutex);
  if (is_finished || !read_header_at(Section::info, next_info_offset))
    return false;
  read_roots(1);
  return true;
}

const Unit *DebugFile::info_unit(size_t index) {
  while (index >= known_count && read_more_units())
    continue;
  return index < known_count ? known_info_units()[index] : nullptr;
}

/// Adds the unit at `offset`, and moves that on. Returns false if the section has no more.
bool DebugFile::read_header_at(Section section, uint64_t &offset) {
  llvm::StringRef bytes = sections()[section];
  if (offset == bytes.size())
    return false;
  auto wait_for = [&](uint64_t end) {
    if (is_streamed() && section == Section::info)
      loaded.info_stream->wait_for(end);
  };
  Unit unit = {.file = this,
               .sections = sections(),
               .begin = bytes.data() + offset,
               .little_endian = source.file->isLittleEndian(),
               .is_split = set == SectionSet::split,
               .offset = offset};
  try {
    wait_for(offset + max_length_bytes);
    Cursor cursor = unit.cursor_in(section, offset);
    uint8_t offset_size = 0;
    Cursor header = cursor.contribution(offset_size);
    unit.format.Format = offset_size == 8 ? DWARF64 : DWARF32;
    unit.end = cursor.position();
    wait_for(offset = unit.end - bytes.data());
    read_header(unit, header, section);
  } catch (const ReadError &failure) {
    // After a bad header, nothing says where the next unit starts.
    header_problems.push_back(describe_unit(unit) + " and all after it: " + failure.what());
    offset = bytes.size();
    return false;
  }
  all_units.push_back(unit);
  if (section == Section::info)
    info_units.push_back(&all_units.back());
  return true;
}

/// Gives each unit of a package its own slices of the sections.
void DebugFile::apply_package_index(Section index, Section indexed) {
  if (sections()[index].empty())
    return;
  Cursor header(sections()[index], 0, source.file->isLittleEndian());
  llvm::ArrayRef<Section> meanings = header.fixed(4) == 2 ? gnu_columns : standard_columns;
  uint64_t column_count = header.fixed(4), row_count = header.fixed(4);
  header.skip(header.fixed(4) * 12);
  if (row_count > 0 && (column_count == 0 || column_count >= meanings.size()))
    throw_corrupt("a package's index has the wrong number of columns");
  std::vector<Section> columns;
  for (uint64_t column = 0; column < column_count; ++column) {
    uint64_t number = header.fixed(4);
    columns.push_back(number < meanings.size() ? meanings[number] : none);
  }
  Cursor offsets = header;
  header.skip(row_count * column_count * 4);

  auto first_of_types = all_units.begin() + std::ssize(info_units);
  auto candidates = indexed == Section::info ? llvm::make_range(all_units.begin(), first_of_types)
                                             : llvm::make_range(first_of_types, all_units.end());
  for (uint64_t row = 0; row < row_count; ++row) {
    Sections slices = sections();
    for (Section section : columns) {
      uint64_t offset = offsets.fixed(4), size = header.fixed(4);
      if (section != none)
        slices[section] = Cursor(sections()[section], offset, true).bytes(size);
    }
    const char *begin = slices[indexed].begin();
    auto unit = llvm::partition_point(candidates, [&](const Unit &u) { return u.begin < begin; });
    if (unit != candidates.end() && unit->begin == begin)
      unit->sections = slices;
  }
}

/// Reads the abbreviations and root entries of the units that have only their headers.
void DebugFile::read_roots(unsigned threads) {
  llvm::SmallVector<std::pair<Unit *, Table *>, 1> units, first_users;
  for (; roots_read < all_units.size(); ++roots_read) {
    Unit &unit = all_units[roots_read];
    auto [table, is_new] =
        tables.try_emplace({unit.sections[Section::abbrev].data(), unit.abbreviations_offset,
                            unit.format.Version, unit.format.AddrSize, unit.offset_size()});
    units.emplace_back(&unit, &table->second);
    if (is_new)
      first_users.push_back(units.back());
  }
  auto parse_table = [&](size_t at, unsigned worker) {
    auto [unit, table] = first_users[at];
    within_unit(*unit, [&] {
      table->abbreviations.parse(unit->cursor_in(Section::abbrev, unit->abbreviations_offset),
                                 unit->format, table_memory_by_thread[worker]);
    });
    table->is_readable = true;
  };
  llvm::append_range(table_problems, run_jobs(first_users.size(), threads, parse_table));
  for (auto [unit, table] : units) {
    if (!table->is_readable)
      continue;
    try {
      unit->abbreviations = &table->abbreviations;
      read_root(*unit);
    } catch (const ReadError &failure) {
      unit->abbreviations = nullptr;
      root_problems.push_back(describe_unit(*unit) + ": " + failure.what());
    }
  }
  known_count = info_units.size();
}

DebugFile &DebugFile::common_file() const {
  if (!common)
    throw_error("it needs a dwz common file");
  return *common;
}

EntryRef DebugFile::entry_at(llvm::StringRef info, uint64_t offset) {
  const char *at = Cursor(info, offset, true).position();
  auto ends_before = [&](const Unit *unit) { return unit->end <= at; };
  while (!is_finished && (known_count == 0 || ends_before(known_info_units().back())) &&
         read_more_units())
    continue;
  llvm::ArrayRef<Unit *> candidates = known_info_units();
  Unit *const *unit = llvm::partition_point(candidates, ends_before);
  if (unit == candidates.end() || at < (*unit)->root || !(*unit)->abbreviations)
    throw_corrupt("a reference points into no readable unit");
  return {*unit, at};
}

EntryRef DebugFile::type_with_signature(uint64_t signature) {
  finish();
  auto found = type_units.find(signature);
  return found == type_units.end() ? EntryRef()
                                   : EntryRef{found->second, found->second->type_entry};
}

Unit *DebugFile::split_unit(uint64_t id) {
  auto found = split_units.find(id);
  return found == split_units.end() ? nullptr : found->second;
}

} // namespace dwarfcov
