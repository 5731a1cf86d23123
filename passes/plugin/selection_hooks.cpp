// The hooks stand between function passes. One inside a group of loop passes would reorder those.
#include "passes/plugin/selection_hooks.h"

#include "passes/optimizer/joins.h"
#include "passes/optimizer/misplaced.h"
#include "passes/optimizer/value_watch.h"
#include "passes/plugin/chosen_variants.h"
#include "passes/repairs/branch_watch.h"
#include "passes/selection/duplication.h"
#include "passes/selection/loop_watch.h"
#include "passes/selection/preparation.h"
#include "passes/selection/replacement_watch.h"
#include "passes/selection/selection_watch.h"
#include "llvm/CodeGen/Passes.h"

namespace dwarfcov {

void add_ir_corrections(Pipeline &pipeline) {
  auto loops = std::make_shared<std::map<const llvm::Function *, LoopWatch>>();
  auto ends = std::make_shared<std::map<const llvm::Function *, EndsAtJoins>>();
  pipeline.run_on_ir_after("pre-isel-intrinsic-lowering", [loops](llvm::Function &function) {
    loops->try_emplace(&function, function);
  });
  pipeline.run_on_ir_after("gc-lowering", [loops, ends](llvm::Function &function) {
    if (auto watch = loops->extract(&function))
      fault_handler().handle("loop-reduce", std::move(watch.mapped()).check());
    fault_handler().handle("codegenprepare", correct_premature_records(function));
    fault_handler().handle("codegenprepare",
                           restate_after_light_blocks(function, (*ends)[&function]));
  });
  if (!pipeline.repairs)
    return;
  // CodeGenPrepare copies a comparison to each block that uses it, and leaves its records empty.
  auto values = std::make_shared<std::map<const llvm::Function *, ValueWatch>>();
  pipeline.run_on_ir_after("gc-lowering", [values](llvm::Function &function) {
    values->try_emplace(&function, function);
  });
  pipeline.run_on_ir_after(last_ir_pass,
                           [state = pipeline.state, ends, values](llvm::Function &function) {
                             if (auto watch = values->extract(&function))
                               std::move(watch.mapped()).restore().apply();
                             if (auto own = ends->extract(&function))
                               std::move(own.mapped()).take_back_needless();
                             prepare_for_selection(function, state->addresses);
                           });
}

void add_selection_watch(Pipeline &pipeline) {
  auto watches = std::make_shared<std::map<const llvm::Function *, SelectionWatch>>();
  pipeline.run_on_ir_after(last_ir_pass, [watches](llvm::Function &function) {
    watches->try_emplace(&function, function);
  });
  pipeline.run_after(llvm::FinalizeISelID, [watches](llvm::MachineFunction &code) {
    if (auto watch = watches->extract(&code.getFunction()))
      std::move(watch.mapped()).correct(code);
  });

  if (pipeline.triple.isX86()) {
    auto replacements = std::make_shared<ReplacementWatch>();
    pipeline.run_after("x86-isel",
                       [replacements](llvm::MachineFunction &code) { replacements->start(code); });
    pipeline.run_after(llvm::TwoAddressInstructionPassID,
                       [replacements](llvm::MachineFunction &code) { replacements->stop(code); });
  }

  auto named = std::make_shared<NamedRegisters>();
  pipeline.run_after(llvm::FinalizeISelID,
                     [named](llvm::MachineFunction &code) { *named = name_registers(code); });
  pipeline.run_after(llvm::EarlyTailDuplicateLegacyID,
                     [named](llvm::MachineFunction &code) { name_instructions(code, *named); });
}

void add_branch_watches(Pipeline &pipeline) {
  auto watch = std::make_shared<std::unique_ptr<BranchWatch>>();
  auto start = [watch, size_limit = pipeline.size_limit,
                state = pipeline.state](llvm::MachineFunction &code) {
    watch->reset();
    if (can_have_shadows(code.getFunction()))
      *watch = BranchWatch::start(code, state->target_of(code),
                                  state->histories[&code.getFunction()], size_limit);
  };
  auto amend = [watch](llvm::MachineFunction &code) {
    if (std::unique_ptr<BranchWatch> own = std::move(*watch); own && &own->function() == &code)
      own->amend();
  };
  // These enclose branch folding and tail duplication, and then block placement, which does both.
  pipeline.run_after(llvm::PrologEpilogCodeInserterID, start);
  pipeline.run_after(llvm::TailDuplicateLegacyID, amend);
  pipeline.run_after(llvm::ExpandPostRAPseudosID, hide_reads_of_amendments);
  pipeline.run_after(llvm::GCMachineCodeAnalysisID, start);
  pipeline.run_after(llvm::MachineBlockPlacementID, amend);
  pipeline.run_after(llvm::MachineBlockPlacementID, hide_reads_of_amendments);
}

} // namespace dwarfcov
