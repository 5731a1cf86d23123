// A function's instructions as they are printed, and the places among them at which a location can
// begin or end. Each instruction has two such places, or ticks:
//
//   tick 2n       its first byte
//   tick 2n + 1   if it is a call, the byte before its return address
//
// A debugger reads a caller's variables at the second. So a location in a register that the call
// overwrites must end there, and not at the return address.
#pragma once

#include "passes/printer/dwarf_writer.h"

namespace dwarfcov {

using Tick = unsigned;
constexpr Tick tick_before(size_t position) { return 2 * position; }
constexpr Tick tick_in_call(size_t position) { return 2 * position + 1; }

class FinalCode {
public:
  explicit FinalCode(llvm::AsmPrinter &printer);

  /// Has the printer emit what `label` needs. Call this before it prints the code.
  void request_label(Tick tick);
  llvm::MCSymbol *label(Tick tick);

  /// The ticks before and after an instruction. They are the same for one without code.
  Tick begin_of(const llvm::MachineInstr &instruction) {
    return tick_before(position_of(instruction));
  }
  Tick end_of(const llvm::MachineInstr &instruction) {
    return tick_before(position_of(instruction) + !instruction.isMetaInstruction());
  }
  Tick end() const { return tick_before(instructions.size() - 1); }

  llvm::AsmPrinter &printer;
  llvm::MachineFunction &function;
  llvm::DwarfDebug &writer;
  /// The instructions and bundles that have code. A null stands at the end of each section.
  std::vector<const llvm::MachineInstr *> instructions;
  /// The positions of the calls and tail calls among them.
  std::vector<unsigned> calls;

private:
  unsigned position_of(const llvm::MachineInstr &instruction);
  llvm::MCSymbol *make_label_in_call(const llvm::MachineInstr &call);

  llvm::DenseMap<const llvm::MachineInstr *, unsigned> positions;
  std::vector<llvm::MCSymbol *> labels;
};

} // namespace dwarfcov
