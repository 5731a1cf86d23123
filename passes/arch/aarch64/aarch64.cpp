// AArch64's instructions, and the operands that they shift, extend or encode as bitmasks.
#include "passes/arch/aarch64/bitmask.h"
#include "passes/machine/arithmetic.h"
#include "passes/machine/instructions.h"
#include "passes/plugin/pipeline.h"

namespace dwarfcov::aarch64 {
namespace {

using enum Operation;
using enum Upper;
using Operands = llvm::MutableArrayRef<SourceOperand>;

/// The operand after the last source shifts that source. Only a left shift is encoded below 64.
bool shifted(Semantics &row, Operands operands) {
  size_t last = row.operation == move || row.operation == complement ? 0 : 1;
  if (operands.size() < last + 2 || operands[last + 1].constant >= 64)
    return false;
  operands[last] = operands[last].times(uint64_t(1) << operands[last + 1].constant);
  return true;
}

/// The third operand extends the second, and then shifts it left.
bool extended(Semantics & /*row*/, Operands operands) {
  if (operands.size() < 3)
    return false;
  uint64_t modifier = operands[2].constant;
  operands[1].input.bits = 8 << (modifier >> 3 & 3);
  operands[1].input.upper = modifier >> 5 & 1 ? sign : zero;
  operands[1] = operands[1].times(uint64_t(1) << (modifier & 7));
  return true;
}

bool bitmask(Semantics & /*row*/, Operands operands) {
  if (operands.size() < 2)
    return false;
  operands[1].constant = decode_bitmask(operands[1].constant);
  return true;
}

constexpr Semantics table[] = {
    {"FMOVDr FMOVXDr FMOVDXr", move, 64},
    {"FMOVSr FMOVWSr", move, 32},
    {"FMOVSWr", move, 32, zero},
    {"MOVZXi", move, 64, unknown, shifted},
    {"MOVZWi", move, 32, zero, shifted},
    {"MOVNXi", complement, 64, unknown, shifted},
    {"MOVNWi", complement, 32, zero, shifted},
    {"MOVKXi", insert_half, 64},
    {"MOVKWi", insert_half, 32, zero},
    {"MADDXrrr", multiply_add, 64},
    {"MADDWrrr", multiply_add, 32, zero},
    {"ADDXri ADDSXri ADDXrs ADDSXrs", add, 64, unknown, shifted},
    {"ADDWri ADDSWri ADDWrs ADDSWrs", add, 32, zero, shifted},
    {"ADDXrx", add, 64, unknown, extended},
    {"ADDWrx", add, 32, zero, extended},
    {"SUBXri SUBSXri SUBXrs SUBSXrs", subtract, 64, unknown, shifted},
    {"SUBWri SUBSWri SUBWrs SUBSWrs", subtract, 32, zero, shifted},
    {"ANDXrs", bit_and, 64, unknown, shifted},
    {"ANDWrs", bit_and, 32, zero, shifted},
    {"ANDXri ANDSXri", bit_and, 64, unknown, bitmask},
    {"ANDWri ANDSWri", bit_and, 32, zero, bitmask},
    {"ORRXrs", bit_or, 64, unknown, shifted},
    {"ORRWrs", bit_or, 32, zero, shifted},
    {"ORRXrr ORRv8i8", bit_or, 64},
    {"ORRWrr", bit_or, 32, zero},
    {"ORRv16i8", bit_or, 128},
    {"ORRXri", bit_or, 64, unknown, bitmask},
    {"ORRWri", bit_or, 32, zero, bitmask},
    {"EORXrs", bit_xor, 64, unknown, shifted},
    {"EORWrs", bit_xor, 32, zero, shifted},
    {"EORXri", bit_xor, 64, unknown, bitmask},
    {"EORWri", bit_xor, 32, zero, bitmask},
    {"UBFMXri", unsigned_field, 64},
    {"UBFMWri", unsigned_field, 32, zero},
    {"SBFMXri", signed_field, 64},
    {"SBFMWri", signed_field, 32, zero},
    {"LDRQui LDURQi", load, 128},
    {"LDRXui LDURXi LDRDui LDURDi", load, 64},
    {"LDRWui LDURWi", load, 32, zero},
    {"LDRSWui LDURSWi", load, 32, sign},
    {"LDRSui LDURSi", load, 32},
    {"LDRHHui LDURHHi LDRHHroX LDRHHroW", load, 16, zero},
    {"LDRBBui LDURBBi LDRBBroX LDRBBroW", load, 8, zero},
    {"STRQui STURQi", store, 128},
    {"STRXui STURXi STRDui STURDi", store, 64},
    {"STRWui STURWi STRSui STURSi", store, 32},
    {"LDPQi", load_pair, 128},
    {"LDPXi LDPDi", load_pair, 64},
    {"LDPWi", load_pair, 32, zero},
    {"LDPSi", load_pair, 32},
    {"STPQi", store_pair, 128},
    {"STPXi STPDi", store_pair, 64},
    {"STPWi STPSi", store_pair, 32},
};

struct AArch64 final : Architecture {
  AArch64() {
    instructions = table;
    upper_half = zero;
  }

  void add_passes(Pipeline &pipeline) const override {
    pipeline.save_history_before(llvm::PostRASchedulerID, save_positions);
  }

  /// The addition of a global's low 12 bits completes the address of its page.
  const llvm::MachineOperand *loaded_address(const llvm::MachineInstr &instruction) const override {
    constexpr unsigned low_12_bits = 0x22;
    if (opcode_name(instruction) != "ADDXri")
      return nullptr;
    const llvm::MachineOperand &address = instruction.getOperand(2);
    return address.isGlobal() && address.getTargetFlags() == low_12_bits ? &address : nullptr;
  }
};

const Architectures::Add<AArch64> registration("aarch64", "AArch64");

} // namespace
} // namespace dwarfcov::aarch64
