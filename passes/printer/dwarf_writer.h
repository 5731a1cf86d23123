// Our way into LLVM's DWARF writer, for which it has no interface. All that depends on its
// protected members and its uninstalled headers is in this file.
#pragma once

#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/DIE.h"
#include "llvm/CodeGen/DebugHandlerBase.h"

// libLLVM exports these functions. We only call them on its own objects, so the classes need none
// of their data here.
namespace llvm {

class DwarfUnit {
public:
  DIE *getDIE(const DINode *node) const;
  void addOpAddress(DIELoc &expression, const MCSymbol *symbol);
};

class DwarfCompileUnit : public DwarfUnit {
public:
  void addLabelAddress(DIE &entry, dwarf::Attribute attribute, const MCSymbol *label);
};

class DwarfDebug : public DebugHandlerBase {
public:
  DwarfCompileUnit &getOrCreateDwarfCompileUnit(const DICompileUnit *unit);
  void insertSectionLabel(const MCSymbol *label);
};

} // namespace llvm

namespace dwarfcov {

/// What the writer holds of the function that is being printed.
struct WriterState : llvm::DebugHandlerBase {
  using Labels = llvm::DenseMap<const llvm::MachineInstr *, llvm::MCSymbol *>;

  /// The printer emits a label for each instruction that is in one of these two.
  static Labels &labels_before(llvm::DebugHandlerBase &writer) {
    return writer.*&WriterState::LabelsBeforeInsn;
  }
  static Labels &labels_after(llvm::DebugHandlerBase &writer) {
    return writer.*&WriterState::LabelsAfterInsn;
  }
  /// For each variable, the records and clobbers that its location list is made from.
  static llvm::DbgValueHistoryMap &histories(llvm::DebugHandlerBase &writer) {
    return writer.*&WriterState::DbgValues;
  }
  static llvm::LexicalScopes &scopes(llvm::DebugHandlerBase &writer) {
    return writer.*&WriterState::LScopes;
  }
};

struct PrinterState : llvm::AsmPrinter {
  /// The printer calls these in order. AsmPrinter::addAsmPrinterHandler adds one at the front.
  static auto &handlers(llvm::AsmPrinter &printer) { return printer.*&PrinterState::Handlers; }
};

} // namespace dwarfcov
