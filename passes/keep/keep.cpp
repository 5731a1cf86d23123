// The variant `keep`: `best`, plus one store for each value that a call would lose.
//
// We plan on the final IR, and mark each place with llvm.fake.use. After instruction selection the
// mark becomes a store to a spill slot, where the tracker finds the value as it would any spill. No
// register is held for longer than up to that store, and nothing is ever loaded. Once registers are
// allocated, the stores that no backtrace needs after all are deleted.
#include "passes/keep/inlining.h"
#include "passes/keep/plan.h"
#include "passes/keep/prune.h"
#include "passes/llvm_versions.h"
#include "passes/plugin/pipeline.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/EHPersonalities.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov::keep {
namespace {

/// A mark's position is in this column, and has the number of its backup for its line.
constexpr unsigned marked_column = 0xfffe;

/// The slot of each backup of a function.
using Slots = std::vector<unsigned>;

/// Instruction selection would split the mark of a wide integer too, but drop the position of one
/// half.
llvm::SmallVector<llvm::Value *, 2> split_into_registers(llvm::IRBuilder<> &builder,
                                                         llvm::Value &value) {
  unsigned word_bits = builder.GetInsertBlock()->getDataLayout().getLargestLegalIntTypeSizeInBits();
  if (!value.getType()->isIntegerTy() || value.getType()->getIntegerBitWidth() <= word_bits)
    return {&value};
  llvm::Type *word = builder.getIntNTy(word_bits);
  return {builder.CreateTrunc(&value, word),
          builder.CreateTrunc(builder.CreateLShr(&value, word_bits), word)};
}

Slots add_marks(llvm::Function &function, const llvm::TargetMachine &machine) {
  Slots slots;
  // The unwinder of Windows gives each handler a frame of its own.
  if (function.hasFnAttribute(llvm::Attribute::Naked) ||
      (function.hasPersonalityFn() &&
       llvm::isScopedEHPersonality(llvm::classifyEHPersonality(function.getPersonalityFn()))))
    return slots;
  const llvm::TargetLowering &lowering = *machine.getSubtargetImpl(function)->getTargetLowering();
  for (Backup backup : plan_backups(function)) {
    llvm::Type *type = backup.value->getType();
    if (type->isFloatingPointTy() && (!lowering.isTypeLegal(llvm::EVT::getEVT(type)) ||
                                      machine.getTargetTriple().getArch() == llvm::Triple::x86))
      continue;
    llvm::IRBuilder<> builder(backup.place);
    builder.SetCurrentDebugLocation(llvm::DILocation::get(function.getContext(), slots.size(),
                                                          marked_column, function.getSubprogram()));
    for (llvm::Value *part : split_into_registers(builder, *backup.value))
      builder.CreateIntrinsic(llvm::Intrinsic::fake_use, {}, {part});
    slots.push_back(backup.slot);
  }
  return slots;
}

/// Returns the frame indices of the slots.
std::vector<int> store_at_marks(llvm::MachineFunction &function, const Slots &slots) {
  const llvm::TargetRegisterInfo &registers = *function.getSubtarget().getRegisterInfo();
  // A value in several registers has several marks, and a slot for each.
  std::vector<unsigned> parts(slots.size());
  llvm::DenseMap<std::tuple<unsigned, unsigned, unsigned>, int> objects;
  for (llvm::MachineBasicBlock &block : function) {
    for (llvm::MachineInstr &mark : llvm::make_early_inc_range(block)) {
      const llvm::DILocation *position = mark.getDebugLoc();
      if (!position || position->getColumn() != marked_column ||
          position->getLine() >= slots.size())
        continue;
      // What is computed only for the mark belongs to no line.
      mark.setDebugLoc({});
      if (!mark.isFakeUse())
        continue;
      if (mark.getNumOperands() > 0 && mark.getOperand(0).isReg() &&
          mark.getOperand(0).getReg().isVirtual()) {
        llvm::Register reg = mark.getOperand(0).getReg();
        const llvm::TargetRegisterClass &kind = *function.getRegInfo().getRegClass(reg);
        unsigned bytes = registers.getSpillSize(kind);
        auto [object, is_new] =
            objects.try_emplace({slots[position->getLine()], parts[position->getLine()]++, bytes});
        if (is_new)
          object->second =
              function.getFrameInfo().CreateSpillStackObject(bytes, registers.getSpillAlign(kind));
        store_to_slot(mark, reg, kind, object->second);
      }
      mark.eraseFromParent();
    }
  }
  return {llvm::make_second_range(objects).begin(), llvm::make_second_range(objects).end()};
}

struct Keep final : CodeVariant {
  void change_optimizer(llvm::PassInstrumentationCallbacks &callbacks) const override {
    // Callers would stop passing the arguments that a function ignores.
    callbacks.registerShouldRunOptionalPassCallback([](llvm::StringRef pass, const llvm::Any &) {
      return pass != "DeadArgumentEliminationPass";
    });
    charge_inliner_for_stores(callbacks);
  }

  void add_passes(Pipeline &pipeline) const override {
    const llvm::TargetMachine &machine = pipeline.config.getTM<llvm::TargetMachine>();
    if (machine.getOptLevel() == llvm::CodeGenOptLevel::None)
      return;
    auto slots = std::make_shared<std::map<const llvm::Function *, Slots>>();
    pipeline.run_on_ir_after(last_ir_pass, [slots, &machine](llvm::Function &function) {
      (*slots)[&function] = add_marks(function, machine);
    });
    auto objects = std::make_shared<std::map<const llvm::Function *, std::vector<int>>>();
    pipeline.run_after(llvm::FinalizeISelID, [slots, objects](llvm::MachineFunction &function) {
      if (auto own = slots->extract(&function.getFunction()))
        (*objects)[own.key()] = store_at_marks(function, own.mapped());
    });
    // Blocks have their order by now, and no pass has yet counted bytes or filled a delay slot.
    auto prune = [objects, state = pipeline.state,
                  limit = pipeline.size_limit](llvm::MachineFunction &function) {
      if (auto own = objects->extract(&function.getFunction()); own && !own.mapped().empty())
        prune_stores(function, state->target_of(function), state->histories[own.key()],
                     own.mapped(), limit);
    };
    pipeline.run_after(llvm::FEntryInserterID, prune);
  }
};

const CodeVariants::Add<Keep> variant("keep", "");

} // namespace
} // namespace dwarfcov::keep
