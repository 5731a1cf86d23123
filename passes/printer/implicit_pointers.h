// Describes a pointer to a variable that is no longer in memory by DW_OP_implicit_pointer. gdb
// shows it as <synthetic pointer>, and follows it to wherever that variable is.
//
// The operator refers to the variable's entry, which the writer cannot do in a location list. So
// the pointer is given a constant as a placeholder. That becomes the offset of a list, which we
// write ourselves once the entries are laid out. The list covers only where the pointee can be
// read.
#pragma once

#include "passes/printer/histories.h"
#include "passes/variables/shadows.h"

namespace dwarfcov {

class ImplicitPointers {
public:
  explicit ImplicitPointers(llvm::AsmPrinter &printer) : printer(printer) {}

  /// Adds the placeholders to the ranges of a function that has been printed.
  void add_function(FinalCode &code, RangesByVariable &ranges);
  /// Call these two before and after the writer emits the module's entries.
  void replace_placeholders();
  void write_lists();

private:
  struct Pointer {
    Pointee pointee;
    llvm::SmallVector<std::pair<llvm::MCSymbol *, llvm::MCSymbol *>, 1> ranges = {};
    /// These are set once the placeholder is found.
    const llvm::DIE *entry = nullptr;
    const llvm::DIE *pointee_model = nullptr;
    llvm::MCSymbol *list = nullptr;
  };

  void write_entries(const Pointer &pointer, const llvm::DIE &pointee);

  llvm::AsmPrinter &printer;
  std::vector<const llvm::DISubprogram *> functions;
  std::vector<Pointer> pointers;
  llvm::BumpPtrAllocator memory;
};

} // namespace dwarfcov
