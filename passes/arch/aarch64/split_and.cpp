// The variant `split-and`: masks with two bitmask immediates, not with a constant in a register.
//
//   %1 = MOVi32imm 2098176   (mov, movk)        %3 = ANDWri %0, 0x3ffc00
//   %2 = ANDWrr %0, %1                     ->   %2 = ANDWri %3, 0xffe007ff
//
// The second AND defines the register that the old one did, so no debug record can come to name
// the half-masked value. Debug records have no say in what is split.
#include "passes/arch/aarch64/bitmask.h"
#include "passes/arch/aarch64/constant_records.h"
#include "passes/llvm_versions.h"
#include "passes/machine/instructions.h"
#include "passes/plugin/pipeline.h"

#include "llvm/CodeGen/MachineCycleAnalysis.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/OptBisect.h"

namespace dwarfcov::aarch64 {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;

struct Rule {
  llvm::StringRef replaced;
  llvm::StringRef first;
  /// The flags depend on the result alone, so it is enough that the second AND sets them.
  llvm::StringRef second;
  unsigned bits;
};

constexpr Rule rules[] = {
    {"ANDWrr", "ANDWri", "ANDWri", 32},
    {"ANDXrr", "ANDXri", "ANDXri", 64},
    {"ANDSWrr", "ANDWri", "ANDSWri", 32},
    {"ANDSXrr", "ANDXri", "ANDSXri", 64},
};

/// A constant that nothing but one operand uses.
struct Constant {
  MachineInstr *move = nullptr;
  MachineInstr *zero_extension = nullptr;
  uint64_t value = 0;
};

constexpr llvm::StringRef replaced_pass = "aarch64-mi-peephole-opt";

/// The target adds its pass as an instance, which `substitutePass` does not reach. So it stays in
/// the pipeline, and is told to skip every function.
struct SkipGate final : llvm::OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef subject) const override {
    return pass != replaced_pass &&
           (!original->isEnabled() || original->shouldRunPass(pass, subject));
  }

  /// The gate that was there before, which carries out -opt-disable and -opt-bisect-limit.
  llvm::OptPassGate *original = nullptr;
};

class SplitAndPass final : public llvm::MachineFunctionPass {
public:
  static inline char ID = 0;
  SplitAndPass() : MachineFunctionPass(ID) {}

  void getAnalysisUsage(llvm::AnalysisUsage &usage) const override {
    // Unlike loops, cycles include those with several entries.
    usage.addRequired<llvm::MachineCycleInfoWrapperPass>();
    usage.setPreservesCFG();
    MachineFunctionPass::getAnalysisUsage(usage);
  }

  bool doInitialization(llvm::Module &module) override {
    gate.original = &module.getContext().getOptPassGate();
    module.getContext().setOptPassGate(gate);
    return MachineFunctionPass::doInitialization(module);
  }

  bool doFinalization(llvm::Module &module) override {
    module.getContext().setOptPassGate(*gate.original);
    return false;
  }

  bool runOnMachineFunction(llvm::MachineFunction &function) override {
    registers = &function.getRegInfo();
    if (skipFunction(function.getFunction()) || !registers->isSSA())
      return false;
    cycles = &getAnalysis<llvm::MachineCycleInfoWrapperPass>().getCycleInfo();
    instructions = function.getSubtarget().getInstrInfo();

    llvm::SmallVector<std::pair<MachineInstr *, const Rule *>> candidates;
    for (llvm::MachineBasicBlock &block : function)
      for (MachineInstr &instruction : block)
        if (const Rule *rule = std::ranges::find(rules, opcode_name(instruction), &Rule::replaced);
            rule != std::end(rules))
          candidates.emplace_back(&instruction, rule);

    ConstantRecords records;
    bool changed = false;
    for (auto [instruction, rule] : candidates)
      changed |=
          try_split(*instruction, *rule, 2, records) || try_split(*instruction, *rule, 1, records);
    records.rewrite_references(function);
    return changed;
  }

private:
  const llvm::MCInstrDesc &describe(llvm::StringRef name) {
    auto [entry, is_new] = opcodes.try_emplace(name, 0);
    while (instructions->getName(entry->second) != name)
      ++entry->second;
    return instructions->get(entry->second);
  }

  MachineInstr *definition_used_only_by(const MachineOperand &use) const {
    bool is_only_use = use.isReg() && use.getReg().isVirtual() && use.getSubReg() == 0 &&
                       !use.isUndef() && registers->hasOneNonDBGUse(use.getReg());
    return is_only_use ? registers->getUniqueVRegDef(use.getReg()) : nullptr;
  }

  /// The constant that `use` reads, if it costs more than one instruction.
  std::optional<Constant> costly_constant(const MachineOperand &use) const {
    Constant constant = {.move = definition_used_only_by(use)};
    if (constant.move && constant.move->isSubregToReg()) {
      constant.zero_extension = constant.move;
      constant.move = definition_used_only_by(constant.zero_extension->getOperand(2));
    }
    llvm::StringRef name = constant.move ? opcode_name(*constant.move) : "";
    if (name != "MOVi32imm" && name != "MOVi64imm")
      return std::nullopt;
    // A 32-bit immediate is stored with its sign extended, which the register does not get.
    unsigned bits = name == "MOVi32imm" ? 32 : 64;
    constant.value = constant.move->getOperand(1).getImm() & llvm::maskTrailingOnes<uint64_t>(bits);
    if (takes_one_move(constant.value, bits))
      return std::nullopt;
    return constant;
  }

  /// The constant can be made once before a loop, but a second AND would run every time round.
  bool varies_in_loop(const MachineOperand &source) const {
    const llvm::MachineCycle *cycle = cycles->getCycle(source.getParent()->getParent());
    if (!cycle)
      return false;
    if (source.getReg().isPhysical())
      return !registers->isConstantPhysReg(source.getReg());
    const MachineInstr *definition = registers->getUniqueVRegDef(source.getReg());
    return definition && cycle->contains(definition->getParent());
  }

  /// Register 31 is the zero register to the old AND, and may be the stack pointer to the new.
  bool constrain_result(const MachineOperand &result, const llvm::MCInstrDesc &second) const {
    const llvm::TargetRegisterClass *allowed =
        operand_class(*result.getParent()->getMF(), second, 0);
    return result.getReg().isPhysical()
               ? allowed->contains(result.getReg())
               : registers->constrainRegClass(result.getReg(), allowed) != nullptr;
  }

  bool try_split(MachineInstr &old, const Rule &rule, unsigned constant_position,
                 ConstantRecords &records) {
    const MachineOperand &source = old.getOperand(3 - constant_position);
    std::optional<Constant> constant = costly_constant(old.getOperand(constant_position));
    if (!constant || varies_in_loop(source))
      return false;
    std::optional<Split> split = split_into_bitmasks(constant->value, rule.bits);
    if (!split || !constrain_result(old.getOperand(0), describe(rule.second)))
      return false;

    const llvm::MCInstrDesc &first = describe(rule.first);
    const llvm::MCInstrDesc &second = describe(rule.second);
    llvm::Register half_masked =
        registers->createVirtualRegister(registers->getTargetRegisterInfo()->getCommonSubClass(
            operand_class(*old.getMF(), first, 0), operand_class(*old.getMF(), second, 1)));
    llvm::BuildMI(*old.getParent(), old, llvm::MIMetadata(old), first, half_masked)
        .add(source)
        .addImm(*encode_bitmask(split->first, rule.bits));

    // The old AND is changed in place, to keep its result, flags and debug instruction number.
    old.setDesc(second);
    old.getOperand(1).ChangeToRegister(half_masked, false);
    old.getOperand(2).ChangeToImmediate(*encode_bitmask(split->second, rule.bits));
    if (constant->zero_extension)
      records.erase(*constant->zero_extension, constant->value);
    records.erase(*constant->move, constant->value);
    return true;
  }

  SkipGate gate;
  llvm::MachineRegisterInfo *registers = nullptr;
  const llvm::MachineCycleInfo *cycles = nullptr;
  const llvm::TargetInstrInfo *instructions = nullptr;
  llvm::StringMap<unsigned> opcodes;
};

const llvm::RegisterPass<SplitAndPass> pass("dwarfcov-split-and",
                                            "Split an AND's constant into two bitmasks");

struct SplitAnd final : CodeVariant {
  void add_passes(Pipeline &pipeline) const override {
    pipeline.insert_after(replaced_pass, &SplitAndPass::ID);
  }
};

const CodeVariants::Add<SplitAnd> variant("split-and", "");

} // namespace
} // namespace dwarfcov::aarch64
