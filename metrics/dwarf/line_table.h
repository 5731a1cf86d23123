// Reads a unit's line table: the names of its files, and on request its rows.
#pragma once

#include "metrics/dwarf/unit.h"

namespace dwarfcov {

struct LineRow {
  uint64_t address;
  uint32_t line;
  uint16_t file;
  uint16_t column : 15;
  uint16_t is_stmt : 1;
};

/// A run of rows with ascending addresses. The last row only marks the end.
struct Sequence {
  uint64_t begin, end;
  size_t first_row, row_count;
};

struct LineRows {
  std::vector<LineRow> rows;
  /// The sequences are sorted by their first address.
  std::vector<Sequence> sequences;

  llvm::ArrayRef<LineRow> rows_of(const Sequence &sequence) const {
    return llvm::ArrayRef(rows).slice(sequence.first_row, sequence.row_count);
  }
};

class LineTable {
public:
  /// Reads the header. The table is empty if the unit has none.
  explicit LineTable(const Unit &unit);

  size_t file_count() const { return files.size(); }
  /// Returns the name joined to its directory and the unit's, or "" if there is no such file.
  std::string path_of(uint64_t file) const;

  void read_rows(LineRows &result) const;

private:
  struct File {
    AttributeValue name = {0, nullptr, llvm::dwarf::DW_FORM_string};
    uint64_t directory = 0;
  };

  void read_old_names(Cursor &header);
  std::vector<File> read_names(Cursor &header, llvm::dwarf::FormParams format) const;

  const Unit &unit;
  std::vector<File> directories, files;
  Cursor program = {nullptr, nullptr, true};
  llvm::StringRef operand_counts;
  uint16_t version = 0;
  uint8_t instruction_size = 1, line_range = 1, opcode_base = 1;
  int8_t line_base = 0;
  bool starts_as_stmt = true;
};

} // namespace dwarfcov
