// Has the writer give each entry of a split unit's location lists an address of its own.
//
// In a .dwo file, gdb 13 to 16 forget to add the base address to a DW_LLE_offset_pair, and so read
// almost none of the lists that clang writes for DWARF 5. They do read DW_LLE_startx_length, which
// the writer only chooses for an entry that is alone in its section and starts it. So while the
// lists are written, each label pretends to start a section.
#pragma once

#include "passes/printer/dwarf_writer.h"

namespace dwarfcov {

class SplitListLabels {
public:
  SplitListLabels(llvm::AsmPrinter &printer, bool is_wanted);

  /// Whether gdb can read the lists that this compile writes with these labels.
  static bool are_lists_readable(const llvm::TargetMachine &machine, unsigned dwarf_version);

  /// If this is set, each entry of a list needs labels of its own from the next two functions.
  const bool is_needed;
  /// Both return an alias of `label`. An end belongs to the last beginning.
  llvm::MCSymbol *for_beginning(llvm::MCSymbol *label);
  llvm::MCSymbol *for_end(llvm::MCSymbol *label);
  /// Call this when the lists are written, and before the assembler lays them out.
  void stop_pretending();

private:
  llvm::AsmPrinter &printer;
  llvm::MCSection *section = nullptr;
  std::vector<std::pair<llvm::MCSymbol *, llvm::MCSymbol *>> aliases;
};

} // namespace dwarfcov
