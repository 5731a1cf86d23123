#include "metrics/dwarf/line_table.h"

#include "metrics/model/append.h"
#include "metrics/model/file_names.h"

namespace dwarfcov {

using namespace llvm::dwarf;

LineTable::LineTable(const Unit &owner) : unit(owner.skeleton_or_self()) {
  if (!unit.line_table)
    return;
  uint8_t offset_size = 0;
  program = unit.cursor_in(Section::line, *unit.line_table).contribution(offset_size);
  version = program.fixed(2);
  if (version < 2 || version > 5)
    throw_corrupt("a line table has an unknown version");
  if (version == 5)
    program.skip(2);
  Cursor header(program.bytes(program.fixed(offset_size)), 0, unit.little_endian);
  instruction_size = header.byte();
  if (version >= 4)
    header.skip(1);
  starts_as_stmt = header.byte();
  line_base = header.byte();
  line_range = header.byte();
  opcode_base = header.byte();
  if (line_range == 0 || opcode_base == 0)
    throw_corrupt("a line table has an impossible header");
  operand_counts = header.bytes(opcode_base - 1);

  if (version < 5) {
    read_old_names(header);
    return;
  }
  FormParams format = {version, unit.format.AddrSize, offset_size == 8 ? DWARF64 : DWARF32};
  directories = read_names(header, format);
  files = read_names(header, format);
}

void LineTable::read_old_names(Cursor &header) {
  // Both lists count from 1.
  directories.emplace_back();
  files.emplace_back();
  for (std::vector<File> *list : {&directories, &files}) {
    for (llvm::StringRef name = header.string(); !name.empty(); name = header.string()) {
      File &added = list->emplace_back(File{{name.size(), name.begin(), DW_FORM_string}});
      if (list == &files) {
        added.directory = header.uleb();
        header.uleb();
        header.uleb();
      }
    }
  }
}

std::vector<LineTable::File> LineTable::read_names(Cursor &header, FormParams format) const {
  llvm::SmallVector<std::pair<uint64_t, Form>, 4> fields(header.byte());
  for (auto &[meaning, form] : fields) {
    meaning = header.uleb();
    form = static_cast<Form>(header.uleb());
  }
  uint64_t count = header.uleb();
  if (count > header.remaining())
    throw_corrupt("a line table has more files than fit its header");
  std::vector<File> names(count);
  for (File &file : names) {
    for (auto [meaning, form] : fields) {
      AttributeValue value = read_value(header, form, format);
      if (meaning == DW_LNCT_path)
        file.name = value;
      else if (meaning == DW_LNCT_directory_index)
        file.directory = value.number;
    }
  }
  return names;
}

std::string LineTable::path_of(uint64_t index) const {
  if (index >= files.size())
    return "";
  const File &file = files[index];
  std::string path = unit.string(file.name).str();
  if (path.empty())
    return path;
  if (file.directory < directories.size())
    path = join_path(unit.string(directories[file.directory].name), path);
  // In DWARF 5 the first directory is the unit's own.
  if (version < 5 || file.directory != 0)
    path = join_path(unit.directory, path);
  return path;
}

void LineTable::read_rows(LineRows &result) const {
  std::vector<LineRow> &rows = result.rows;
  rows.clear();
  result.sequences.clear();
  // What each special opcode adds is computed once, to keep two divisions out of the loop.
  std::array<std::pair<uint16_t, int16_t>, 256> advances = {};
  for (unsigned opcode = opcode_base, bytes = 0; opcode < 256; bytes += instruction_size)
    for (int lines = 0; lines < line_range && opcode < 256; ++lines)
      advances[opcode++] = {bytes, line_base + lines};

  const LineRow initial = {.address = 0, .line = 1, .file = 1, .is_stmt = starts_as_stmt};
  LineRow row = initial;
  size_t first_row = 0;
  auto end_sequence = [&] {
    auto first = rows.begin() + first_row;
    // A tombstone at the top of the address space makes discarded rows wrap around.
    if (first->address < rows.back().address &&
        std::ranges::is_sorted(first, rows.end(), {}, &LineRow::address))
      result.sequences.push_back(
          {first->address, rows.back().address, first_row, rows.size() - first_row});
    first_row = rows.size();
  };

  for (Cursor cursor = program; !cursor.at_end();) {
    uint8_t opcode = cursor.byte();
    // gcc gives nearly every row a column, and this branch is easier to predict than the switch.
    if (opcode == DW_LNS_set_column && opcode < opcode_base) {
      row.column = cursor.uleb();
      continue;
    }
    if (opcode >= opcode_base) {
      row.address += advances[opcode].first;
      row.line += advances[opcode].second;
      append(rows, row);
      continue;
    }
    switch (opcode) {
    case DW_LNS_extended_op: {
      Cursor operation(cursor.sized_bytes(), 0, unit.little_endian);
      uint8_t code = operation.at_end() ? 0 : operation.byte();
      if (code == DW_LNE_end_sequence) {
        append(rows, std::exchange(row, initial));
        end_sequence();
      } else if (code == DW_LNE_set_address) {
        row.address = operation.fixed(std::min<size_t>(operation.remaining(), 8));
      }
      break;
    }
    case DW_LNS_copy:
      append(rows, row);
      break;
    case DW_LNS_advance_pc:
      row.address += cursor.uleb() * instruction_size;
      break;
    case DW_LNS_advance_line:
      row.line += static_cast<uint32_t>(cursor.sleb());
      break;
    case DW_LNS_set_file:
      row.file = cursor.uleb();
      break;
    case DW_LNS_negate_stmt:
      row.is_stmt = !row.is_stmt;
      break;
    case DW_LNS_const_add_pc:
      row.address += advances[255].first;
      break;
    case DW_LNS_fixed_advance_pc:
      row.address += cursor.fixed(2);
      break;
    default:
      for (uint8_t count = operand_counts[opcode - 1]; count > 0; --count)
        cursor.uleb();
    }
  }
  llvm::sort(result.sequences, [](const Sequence &a, const Sequence &b) {
    return std::tie(a.begin, a.first_row) < std::tie(b.begin, b.first_row);
  });
}

} // namespace dwarfcov
