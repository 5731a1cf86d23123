// Passes that harm the variable called `victim`, or let debug info change the code.
// `-mllvm -fault=NAME` adds one, and the pass goes by that name.
#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineFunctionPass.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/Passes.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetPassConfig.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Target/RegisterTargetPassConfigCallback.h"

namespace {

using namespace llvm;

cl::opt<std::string> fault("fault");

bool is_victim(const DILocalVariable *variable) { return variable->getName() == "victim"; }

/// It claims to change nothing, as a pass that is careless of debug info would.
struct IRFault : PassInfoMixin<IRFault> {
  static StringRef name() { return fault; }

  PreservedAnalyses run(Function &function, FunctionAnalysisManager & /*analyses*/) {
    SmallVector<DbgVariableRecord *> victims;
    for (Instruction &instruction : instructions(function))
      for (DbgVariableRecord &record : filterDbgVars(instruction.getDbgRecordRange()))
        if (is_victim(record.getVariable()))
          victims.push_back(&record);
    for (DbgVariableRecord *record : victims)
      harm(*record, *record->getMarker()->MarkedInstr);
    return PreservedAnalyses::all();
  }

  static void harm(DbgVariableRecord &record, Instruction &next) {
    if (fault.getValue().starts_with("delete-records"))
      record.eraseFromParent();
    if (fault == "undefine-records")
      record.setKillLocation();
    for (int copies = 0; fault == "repeat-records" && copies < 300; ++copies)
      record.clone()->insertAfter(&record);
    if (fault == "restate-records") {
      next.getParent()->insertDbgRecordBefore(record.clone(),
                                              next.getParent()->getTerminator()->getIterator());
      DbgVariableRecord *overridden = record.clone();
      overridden->insertBefore(&record);
      overridden->setKillLocation();
    }
    if (fault == "change-ir-early" && next.getOpcode() == Instruction::Xor)
      next.setOperand(1, ConstantInt::get(next.getType(), 77));
  }
};

void undefine_victim(MachineFunction &function) {
  for (MachineBasicBlock &block : function)
    for (MachineInstr &instruction : block)
      if (instruction.isDebugValue() && is_victim(instruction.getDebugVariable()))
        instruction.setDebugValueUndef();
}

/// Just after the first store.
void overwrite_first_argument(MachineFunction &function) {
  MachineBasicBlock &entry = function.front();
  auto store = find_if(entry, [](MachineInstr &instruction) { return instruction.mayStore(); });
  const TargetSubtargetInfo &target = function.getSubtarget();
  target.getInstrInfo()->copyPhysReg(
      entry, std::next(store), store->getDebugLoc(), function.getRegInfo().livein_begin()->first,
      target.getTargetLowering()->getStackPointerRegisterToSaveRestore(), false);
}

/// What shrink-wrapping does if it takes a record that names a stack slot for a use of the frame.
void count_records_as_frame_uses(MachineFunction &function) {
  for (MachineInstr &instruction : function.front()) {
    if (any_of(instruction.operands(), std::mem_fn(&MachineOperand::isFI))) {
      function.getFrameInfo().clearSavePoints();
      function.getFrameInfo().clearRestorePoints();
    }
  }
}

struct MachineFault : MachineFunctionPass {
  static inline char ID = 0;
  explicit MachineFault(void (*harm)(MachineFunction &)) : MachineFunctionPass(ID), harm(harm) {}
  StringRef getPassName() const override { return fault; }

  bool runOnMachineFunction(MachineFunction &function) override {
    harm(function);
    return true;
  }

  void (*harm)(MachineFunction &);
};

const RegisterTargetPassConfigCallback hook([](TargetMachine &, legacy::PassManagerBase &,
                                               TargetPassConfig *config) {
  if (fault == "undefine-in-machine-code")
    config->insertPass(&MachineCSELegacyID, new MachineFault(undefine_victim));
  if (fault == "overwrite-register")
    config->insertPass(&ExpandPostRAPseudosID, new MachineFault(overwrite_first_argument));
  if (fault == "faulty-shrink-wrap")
    config->insertPass(&ShrinkWrapID, new MachineFault(count_records_as_frame_uses));
});

void add_ir_fault(PassBuilder &builder) {
  auto add = [](ModulePassManager &passes, auto...) {
    passes.addPass(createModuleToFunctionPassAdaptor(IRFault()));
  };
  if (fault.getValue().ends_with("-early")) // Before inlining.
    builder.registerPipelineEarlySimplificationEPCallback(add);
  else if (fault.getValue().ends_with("-records"))
    builder.registerOptimizerLastEPCallback(add);
}

} // namespace

extern "C" PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "faults", "", add_ir_fault};
}
