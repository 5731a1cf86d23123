// Completes the call-site entries that the DWARF writer makes.
//
// An argument gets the value that repairs/call_sites.h has found for it, which may be any
// expression. gdb overlooks a tail call without a return address, so we add one where gdb can
// follow the call, or where it may be on a cycle. gdb then shows the frame that the call has left,
// resolves entry values through it, and refuses those that a cycle makes wrong.
#pragma once

#include "passes/printer/final_code.h"
#include "passes/repairs/call_sites.h"

namespace dwarfcov {

class CallSiteEntries {
public:
  explicit CallSiteEntries(llvm::AsmPrinter &printer) : printer(printer) {}

  /// Call this for every function of the module, before the writer describes its calls.
  void add_function(FinalCode &code, std::vector<CallDescription> descriptions);
  /// Call this before the writer lays out the module's entries.
  void complete();

private:
  struct Argument {
    unsigned dwarf_register;
    /// The value's expression, which follows the address of `global` if there is one.
    const llvm::MCSymbol *global;
    llvm::SmallVector<uint8_t, 8> value = {};
  };
  struct Call {
    const llvm::MCSymbol *start;
    const llvm::MCSymbol *end;
    bool is_tail_call = false;
    /// The function that the call names, if any.
    const llvm::Function *callee = nullptr;
    std::vector<Argument> arguments = {};
  };
  struct Caller {
    const llvm::Function *function;
    std::vector<Call> calls = {};
  };
  class Editor;

  void add_arguments(llvm::MachineFunction &function, const CallDescription &description,
                     Call &call) const;

  llvm::AsmPrinter &printer;
  std::vector<Caller> callers;
  /// The entries that we add must last until the writer has emitted them.
  llvm::BumpPtrAllocator memory;
};

} // namespace dwarfcov
