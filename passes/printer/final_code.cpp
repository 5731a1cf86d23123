// Lists the printed instructions, and gives ticks their labels.
#include "passes/printer/final_code.h"

#include "passes/machine/instructions.h"

#include "llvm/MC/MCAsmInfo.h"
#include "llvm/MC/MCContext.h"
#include "llvm/MC/MCStreamer.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

bool ends_section(const llvm::MachineBasicBlock &block) {
  return block.isEndSection() || !block.getNextNode();
}

/// Whether the call's return address is where its code ends. PowerPC and Windows may print a `nop`
/// with it, and a bundle or a pseudo-instruction may go on after the call.
bool returns_to_its_end(const MachineInstr &head, const llvm::Triple &triple) {
  if (triple.isPPC() || triple.isOSWindows())
    return false;
  if (head.isBundledWithSucc())
    return triple.getArch() == llvm::Triple::hexagon ||
           (head.hasDelaySlot(MachineInstr::IgnoreBundle) && head.getBundleSize() == 1);
  return llvm::isTargetSpecificOpcode(head.getOpcode());
}

} // namespace

FinalCode::FinalCode(llvm::AsmPrinter &printer)
    : printer(printer), function(*printer.MF), writer(*printer.getDwarfDebug()) {
  for (const llvm::MachineBasicBlock &block : function) {
    for (const MachineInstr &instruction : block) {
      if (instruction.isMetaInstruction())
        continue;
      if (instruction.isCall())
        calls.push_back(instructions.size());
      positions[&instruction] = instructions.size();
      instructions.push_back(&instruction);
    }
    if (ends_section(block))
      instructions.push_back(nullptr);
  }
  labels.resize(tick_before(instructions.size()));
}

// Most functions never ask about an instruction without code, and those can be the great majority.
unsigned FinalCode::position_of(const MachineInstr &instruction) {
  if (!positions.contains(&instruction)) {
    unsigned position = 0;
    for (const llvm::MachineBasicBlock &block : function) {
      for (const MachineInstr &each : block) {
        positions[&each] = position;
        position += !each.isMetaInstruction();
      }
      position += ends_section(block);
    }
  }
  return positions.lookup(&instruction);
}

void FinalCode::request_label(Tick tick) {
  size_t position = tick / 2;
  const MachineInstr *instruction = instructions[position];
  if (instruction)
    WriterState::labels_before(writer).try_emplace(instruction);
  if (instruction && tick == tick_in_call(position))
    WriterState::labels_after(writer).try_emplace(instruction);
  if (!instruction && position > 0 && instructions[position - 1])
    WriterState::labels_after(writer).try_emplace(instructions[position - 1]);
}

llvm::MCSymbol *FinalCode::make_label_in_call(const MachineInstr &call) {
  const llvm::Triple &triple = printer.TM.getTargetTriple();
  llvm::MCSymbol *start = writer.getLabelBeforeInsn(&call);
  // The assemblers of AIX and z/OS cannot define a symbol by a sum.
  if (triple.isOSBinFormatXCOFF() || triple.isOSBinFormatGOFF())
    return start;

  // If we do not know the return address, we stay within the first instruction.
  bool from_end = returns_to_its_end(call, triple);
  int64_t offset = from_end ? -1 : std::max<int64_t>(printer.MAI->getMinInstAlignment() - 1, 1);
  llvm::MCContext &context = printer.OutContext;
  llvm::MCSymbol *label = context.createTempSymbol();
  printer.OutStreamer->emitAssignment(
      label, llvm::MCBinaryExpr::createAdd(
                 llvm::MCSymbolRefExpr::create(from_end ? writer.getLabelAfterInsn(&call) : start,
                                               context),
                 llvm::MCConstantExpr::create(offset, context), context));
  return label;
}

llvm::MCSymbol *FinalCode::label(Tick tick) {
  size_t position = tick / 2;
  const MachineInstr *instruction = instructions[position];
  if (!labels[tick])
    labels[tick] = !instruction ? writer.getLabelAfterInsn(instructions[position - 1])
                   : tick == tick_in_call(position) ? make_label_in_call(*instruction)
                                                    : writer.getLabelBeforeInsn(instruction);
  return labels[tick];
}

} // namespace dwarfcov
