// The instructions of 32-bit and 64-bit MIPS.
#include "passes/machine/architecture.h"
#include "passes/plugin/pipeline.h"

namespace dwarfcov {
namespace {

using enum Operation;
using enum Upper;

// The bitwise instructions work on whole registers, whatever class their operands are given.
constexpr Semantics table[] = {
    {"SLL64_32 SLL64_64 MFC1 MFC1_D64", move, 32, sign},
    {"SEB SEB64", move, 8, sign},
    {"SEH SEH64", move, 16, sign},
    {"FMOV_S MTC1 MTC1_D64", move, 32},
    {"FMOV_D32 FMOV_D64 DMTC1 DMFC1", move, 64},
    {"DADDu DADDiu", add, 64},
    {"ADDu ADDiu", add, 32, sign},
    {"DSUBu", subtract, 64},
    {"SUBu", subtract, 32, sign},
    {"MUL MUL_R6", multiply, 32, sign},
    {"AND AND64 ANDi ANDi64", bit_and},
    {"OR OR64 ORi ORi64", bit_or},
    {"XOR XOR64 XORi XORi64", bit_xor},
    {"DEXT DEXTM DEXT64_32", extract, 64},
    {"EXT", extract, 32, sign},
    {"DSLL", shift_left, 64},
    {"SLL", shift_left, 32, sign},
    {"DSRL", shift_right, 64},
    {"SRL", shift_right, 32, sign},
    {"DSRA", shift_right_signed, 64},
    {"SRA", shift_right_signed, 32, sign},
    {.names = "LUi LUi64", .operation = scale, .bits = 32, .upper = sign, .amount = 16},
    {"LD LDC1 LDC164", load, 64},
    {"LW LW64", load, 32, sign},
    {"LWu", load, 32, zero},
    {"LWC1", load, 32},
    {"LH LH64", load, 16, sign},
    {"LHu LHu64", load, 16, zero},
    {"LB LB64", load, 8, sign},
    {"LBu LBu64", load, 8, zero},
    {"SD SDC1 SDC164", store, 64},
    {"SW SW64 SWC1", store, 32},
};

struct Mips final : Architecture {
  Mips() {
    instructions = table;
    upper_half = sign;
    has_reliable_copy_hook = false; // It counts reading the upper half of a register as a copy.
  }

  /// With each of $f24 to $f31 that it saves, a 64-bit function claims to have saved the next.
  bool is_misread_in_callers(const llvm::MachineFunction &function,
                             int dwarf_register) const override {
    constexpr int f0 = 32;
    return function.getSubtarget().getTargetTriple().isMIPS64() && dwarf_register >= f0 + 25 &&
           dwarf_register <= f0 + 31;
  }

  void add_passes(Pipeline &pipeline) const override {
    pipeline.save_history_before(llvm::PostRASchedulerID, save_positions);
    // Filling the delay slots, which comes next, moves instructions too.
    pipeline.save_history_after(llvm::PatchableFunctionID, save_positions);
  }
};

const Architectures::Add<Mips> registration("mips", "MIPS");

} // namespace
} // namespace dwarfcov
