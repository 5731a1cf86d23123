// The instructions of 32-bit ARM and Thumb, and the operands that they shift.
#include "passes/machine/arithmetic.h"
#include "passes/plugin/pipeline.h"

namespace dwarfcov {
namespace {

using enum Operation;
using enum Upper;
using Operands = llvm::MutableArrayRef<SourceOperand>;

/// A shift operand has its kind in the low three bits, and its amount above them.
enum ShiftKind { asr = 1, lsl = 2, lsr = 3 };

/// The third operand shifts the second. We only follow a left shift.
bool shifted(Semantics & /*row*/, Operands operands) {
  if (operands.size() < 3 || (operands[2].constant != 0 && (operands[2].constant & 7) != lsl))
    return false;
  operands[1] = operands[1].times(uint64_t(1) << (operands[2].constant >> 3));
  return true;
}

/// An extension may rotate its source first, which we do not follow.
bool unrotated(Semantics & /*row*/, Operands operands) {
  return operands.size() >= 2 && operands[1].constant == 0;
}

/// `mov a, lsl #n` and its like are shifts, of the kind that the second operand says.
bool shifted_move(Semantics &row, Operands operands) {
  uint64_t shift = operands.size() < 2 ? 0 : operands[1].constant;
  uint64_t kind = shift & 7;
  if (kind < asr || kind > lsr || shift >> 3 == 0)
    return false;
  row.operation = kind == asr ? shift_right_signed : kind == lsl ? shift_left : shift_right;
  operands[1] = {.constant = shift >> 3};
  return true;
}

constexpr Semantics table[] = {
    {"MOVr MOVi MOVi16 t2MOVr t2MOVi t2MOVi16 tMOVr tMOVSr tMOVi8 VMOVS VMOVRS VMOVSR", move, 32},
    {.names = "MOVTi16 t2MOVTi16", .operation = insert_half, .amount = 16},
    {.names = "UBFX t2UBFX", .operation = extract, .amount = 1},
    {"VMOVD", move, 64},
    {"VORRd", bit_or, 64},
    {"VORRq", bit_or, 128},
    {"tUXTB", move, 8, zero},
    {"tUXTH", move, 16, zero},
    {"tSXTB", move, 8, sign},
    {"tSXTH", move, 16, sign},
    {"UXTB t2UXTB", move, 8, zero, unrotated},
    {"UXTH t2UXTH", move, 16, zero, unrotated},
    {"SXTB t2SXTB", move, 8, sign, unrotated},
    {"SXTH t2SXTH", move, 16, sign, unrotated},
    {"MVNi MVNr t2MVNi t2MVNr tMVN", complement},
    {"ADDri ADDrr t2ADDri t2ADDri12 t2ADDrr t2ADDspImm t2ADDspImm12 tADDi3 tADDi8 tADDrr tADDhirr",
     add},
    {"ADDrsi t2ADDrs", add, 32, unknown, shifted},
    {"SUBri SUBrr t2SUBri t2SUBri12 t2SUBrr t2SUBspImm t2SUBspImm12 tSUBi3 tSUBi8 tSUBrr",
     subtract},
    {"SUBrsi t2SUBrs", subtract, 32, unknown, shifted},
    {"RSBri t2RSBri", reverse_subtract},
    {"MUL t2MUL tMUL", multiply},
    {"ANDri ANDrr t2ANDri t2ANDrr tAND", bit_and},
    {"ORRri ORRrr t2ORRri t2ORRrr tORR", bit_or},
    {"EORri EORrr t2EORri t2EORrr tEOR", bit_xor},
    {"MOVsi", shift_left, 32, unknown, shifted_move},
    {"t2LSLri tLSLri", shift_left},
    {"t2LSRri tLSRri", shift_right},
    {"t2ASRri tASRri", shift_right_signed},
    {"LDRi12 LDRrs t2LDRi12 t2LDRi8 tLDRspi tLDRi VLDRS", load, 32},
    {"LDRH t2LDRHi12 tLDRHi", load, 16, zero},
    {"LDRBi12 LDRBrs t2LDRBi12 t2LDRBs tLDRBi tLDRBr", load, 8, zero},
    {"VLDRD", load, 64},
    {"STRi12 t2STRi12 t2STRi8 tSTRspi tSTRi VSTRS", store, 32},
    {"VSTRD", store, 64},
    {"LDRD t2LDRDi8", load_pair},
    {"STRD t2STRDi8", store_pair},
    {"LDMIA LDMIB LDMDA LDMDB t2LDMIA t2LDMDB", load_list},
    {"STMIA STMIB STMDA STMDB t2STMIA t2STMDB", store_list},
};

struct Arm final : Architecture {
  Arm() { instructions = table; }

  /// ARM's pipeline has both of LLVM's late schedulers, and this is the first.
  void add_passes(Pipeline &pipeline) const override {
    pipeline.save_history_before(llvm::PostMachineSchedulerID, save_positions);
  }
};

const Architectures::Add<Arm> registration("arm", "ARM and Thumb");

} // namespace
} // namespace dwarfcov
