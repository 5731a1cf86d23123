#include "metrics/dwarf/debug_file.h"

#include <map>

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

DebugFile::DebugFile(Object object, SectionSet set, const DebugFile *common, unsigned threads)
    : source(std::move(object)), loaded(load_sections(source, set, threads)), common(common) {
  read_headers(Section::info, set);
  info_unit_count = all_units.size();
  read_headers(Section::types, set);
  apply_package_index(Section::cu_index, Section::info);
  apply_package_index(Section::tu_index,
                      sections()[Section::types].empty() ? Section::info : Section::types);
  read_roots(threads);
  for (Unit &unit : all_units)
    if (unit.abbreviations && (unit.is_type_unit || unit.is_split))
      (unit.is_type_unit ? type_units : split_units).try_emplace(unit.id, &unit);
}

void DebugFile::read_headers(Section section, SectionSet set) {
  llvm::StringRef bytes = sections()[section];
  Cursor cursor(bytes, 0, source.file->isLittleEndian());
  while (!cursor.at_end()) {
    Unit unit = {.file = this,
                 .sections = sections(),
                 .begin = cursor.position(),
                 .little_endian = source.file->isLittleEndian(),
                 .is_split = set == SectionSet::split,
                 .offset = bytes.size() - cursor.remaining()};
    try {
      uint8_t offset_size = 0;
      Cursor header = cursor.contribution(offset_size);
      unit.format.Format = offset_size == 8 ? DWARF64 : DWARF32;
      unit.end = cursor.position();
      read_header(unit, header, section);
    } catch (const ReadError &failure) {
      // After a bad header, nothing says where the next unit starts.
      unit_problems.push_back(describe_unit(unit) + " and all after it: " + failure.what());
      return;
    }
    all_units.push_back(unit);
  }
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

  llvm::MutableArrayRef<Unit> candidates = indexed == Section::info
                                               ? units().take_front(info_unit_count)
                                               : units().drop_front(info_unit_count);
  for (uint64_t row = 0; row < row_count; ++row) {
    Sections slices = sections();
    for (Section section : columns) {
      uint64_t offset = offsets.fixed(4), size = header.fixed(4);
      if (section != none)
        slices[section] = Cursor(sections()[section], offset, true).bytes(size);
    }
    const char *begin = slices[indexed].begin();
    Unit *unit = llvm::partition_point(candidates, [&](const Unit &u) { return u.begin < begin; });
    if (unit != candidates.end() && unit->begin == begin)
      unit->sections = slices;
  }
}

void DebugFile::read_roots(unsigned threads) {
  // The units that share a table of abbreviations form one job, which parses it once.
  std::map<std::tuple<const char *, uint64_t, uint16_t, uint8_t, uint8_t>, size_t> job_numbers;
  std::vector<std::vector<Unit *>> jobs;
  for (Unit &unit : all_units) {
    auto [number, is_new] =
        job_numbers.try_emplace({unit.sections[Section::abbrev].data(), unit.abbreviations_offset,
                                 unit.format.Version, unit.format.AddrSize, unit.offset_size()},
                                jobs.size());
    if (is_new)
      jobs.emplace_back();
    jobs[number->second].push_back(&unit);
  }
  tables.resize(jobs.size());

  std::vector<std::string> root_problems(all_units.size());
  auto parse_table = [&](size_t job, unsigned) {
    const Unit &first = *jobs[job].front();
    with_context(describe_unit(first), [&] {
      tables[job].parse(first.cursor_in(Section::abbrev, first.abbreviations_offset), first.format);
    });
    for (Unit *unit : jobs[job]) {
      try {
        unit->abbreviations = &tables[job];
        read_root(*unit);
      } catch (const ReadError &failure) {
        unit->abbreviations = nullptr;
        root_problems[unit - all_units.data()] = describe_unit(*unit) + ": " + failure.what();
      }
    }
  };
  llvm::append_range(unit_problems, run_jobs(jobs.size(), threads, parse_table));
  std::erase(root_problems, "");
  llvm::append_range(unit_problems, root_problems);
}

const DebugFile &DebugFile::common_file() const {
  if (!common)
    throw_error("it needs a dwz common file");
  return *common;
}

EntryRef DebugFile::entry_at(llvm::StringRef info, uint64_t offset) const {
  const char *at = Cursor(info, offset, true).position();
  llvm::ArrayRef<Unit> candidates = llvm::ArrayRef(all_units).take_front(info_unit_count);
  const Unit *unit = llvm::partition_point(candidates, [&](const Unit &u) { return u.end <= at; });
  if (unit == candidates.end() || at < unit->root || !unit->abbreviations)
    throw_corrupt("a reference points into no readable unit");
  return {unit, at};
}

EntryRef DebugFile::type_with_signature(uint64_t signature) const {
  auto found = type_units.find(signature);
  return found == type_units.end() ? EntryRef()
                                   : EntryRef{found->second, found->second->type_entry};
}

Unit *DebugFile::split_unit(uint64_t id) {
  auto found = split_units.find(id);
  return found == split_units.end() ? nullptr : found->second;
}

} // namespace dwarfcov
