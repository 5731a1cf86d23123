// Finds a subtarget's architecture, resolves its opcode names, and classifies its registers.
#include "passes/machine/target.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"

namespace dwarfcov {

std::unique_ptr<Architecture> Architecture::create(const llvm::Triple &triple) {
  for (const Architectures::entry &entry : Architectures::entries())
    if (entry.getName() == llvm::Triple::getArchTypePrefix(triple.getArch()))
      return entry.instantiate();
  return std::make_unique<Architecture>();
}

std::optional<MemoryOperand> Architecture::memory_operand(const llvm::MachineInstr &access) const {
  const llvm::TargetSubtargetInfo &subtarget = access.getMF()->getSubtarget();
  const llvm::MachineOperand *base = nullptr;
  int64_t offset = 0;
  bool is_scalable = false;
  if (!subtarget.getInstrInfo()->getMemOperandWithOffset(access, base, offset, is_scalable,
                                                         subtarget.getRegisterInfo()) ||
      is_scalable || !base->isReg())
    return std::nullopt;
  return MemoryOperand{base->getReg(), offset};
}

Target::Target(const llvm::TargetSubtargetInfo &subtarget)
    : architecture(Architecture::create(subtarget.getTargetTriple())),
      registers(*subtarget.getRegisterInfo()) {
  const llvm::TargetLowering &lowering = *subtarget.getTargetLowering();
  stack_pointer = lowering.getStackPointerRegisterToSaveRestore().asMCReg();
  for (llvm::MVT type : {llvm::MVT::i8, llvm::MVT::i16, llvm::MVT::i32, llvm::MVT::i64}) {
    if (lowering.isTypeLegal(type)) {
      integer_class = lowering.getRegClassFor(type);
      word_bits = type.getFixedSizeInBits();
    }
  }

  if (architecture->instructions.empty())
    return;
  llvm::DenseMap<llvm::StringRef, const Semantics *> by_name;
  for (const Semantics &row : architecture->instructions)
    for (llvm::StringRef name : llvm::split(row.names, ' '))
      by_name[name] = &row;
  const llvm::TargetInstrInfo &instructions = *subtarget.getInstrInfo();
  for (unsigned opcode : llvm::seq(instructions.getNumOpcodes()))
    if (const Semantics *row = by_name.lookup(instructions.getName(opcode)))
      by_opcode[opcode] = row;
}

llvm::MCRegister Target::lowest_part(llvm::MCRegister reg) const {
  llvm::MCRegister lowest = reg;
  for (llvm::MCSubRegIndexIterator part(reg, &registers); part.isValid(); ++part) {
    if (registers.getSubRegIdxOffset(part.getSubRegIndex()) != 0 ||
        registers.isArtificial(part.getSubReg()))
      continue;
    // The members of some register tuples all claim to be at offset 0.
    if (!registers.regsOverlap(lowest, part.getSubReg()))
      return {};
    if (registers.isSubRegister(lowest, part.getSubReg()))
      lowest = part.getSubReg();
  }
  return lowest;
}

bool Target::starts_dwarf_register(llvm::MCRegister reg) const {
  return llvm::any_of(registers.superregs_inclusive(reg), [&](llvm::MCRegister outer) {
    return registers.getDwarfRegNum(outer, false) >= 0 &&
           (outer == reg ||
            registers.getSubRegIdxOffset(registers.getSubRegIndex(outer, reg)) == 0);
  });
}

RegisterShape Target::shape(llvm::MCRegister reg) {
  auto [entry, is_new] = shapes.try_emplace(reg.id());
  RegisterShape &shape = entry->second;
  if (!is_new)
    return shape;
  if (const std::optional<LaneModel> &lanes = architecture->lanes) {
    if (llvm::is_contained(lanes->parts_of(registers, reg), reg))
      shape = {.lowest = reg, .integer = reg, .bits = lanes->bits};
    return shape;
  }

  // XMM0 is in classes of 16 to 128 bits, so the smallest class says nothing of its size.
  for (const llvm::TargetRegisterClass *candidates : registers.regclasses())
    if (candidates->contains(reg))
      shape.bits = std::max<unsigned>(shape.bits,
                                      registers.getRegSizeInBits(*candidates).getKnownMinValue());
  llvm::MCRegister lowest = lowest_part(reg);
  if (!lowest || shape.bits == 0 || registers.regsOverlap(reg, registers.getProgramCounter()))
    return shape;

  for (llvm::MCRegister outer : registers.superregs_inclusive(lowest))
    if ((integer_class->contains(outer) || outer == stack_pointer) && lowest_part(outer) == lowest)
      shape.integer = outer;
  if (shape.integer && shape.bits > word_bits)
    shape.integer = {}; // A pair of integer registers.
  else if (shape.integer && registers.isConstantPhysReg(shape.integer))
    shape.is_zero = true;
  else if (shape.integer || registers.isInAllocatableClass(reg))
    shape.lowest = lowest;
  return shape;
}

} // namespace dwarfcov

LLVM_INSTANTIATE_REGISTRY(dwarfcov::Architectures)
