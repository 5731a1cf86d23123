// Predicts how the assembly printer will describe each argument, and corrects what it is given.
#include "passes/repairs/call_sites.h"

#include "passes/machine/instructions.h"
#include "passes/variables/form.h"

#include "llvm/CodeGen/AsmPrinter.h"
#include "llvm/CodeGen/AsmPrinterHandler.h"
#include "llvm/CodeGen/MachineInstrBuilder.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::MachineInstr;
using llvm::MCRegister;

enum class Description { missing, sound, wrong };

class CallSite {
public:
  CallSite(const Machine &machine, const MachineInstr &call, Step step)
      : machine(machine), registers(machine.target.registers), call(call), step(step) {
    if (call.hasDelaySlot(MachineInstr::IgnoreBundle) && call.isBundledWithSucc())
      preceding.push_back(call.getNextNode());
    for (const MachineInstr *earlier = call.getPrevNode(); earlier;
         earlier = earlier->getPrevNode()) {
      if (earlier->isBundle() || earlier->isDebugInstr())
        continue;
      if (earlier->isCall())
        return;
      preceding.push_back(earlier);
    }
    starts_function = call.getParent()->isEntryBlock();
  }

  /// Follows `argument` back through the instructions that the printer can describe.
  Description check_description(MCRegister argument) const {
    const llvm::TargetInstrInfo &instructions = *machine.function.getSubtarget().getInstrInfo();
    bool is_sound = true;
    for (auto [distance, instruction] : llvm::enumerate(preceding)) {
      if (!instruction->modifiesRegister(argument, &registers))
        continue;
      std::optional<llvm::ParamLoadedValue> value =
          instructions.describeLoadedValue(*instruction, argument);
      if (!value || (!value->first.isReg() && !value->first.isImm()))
        return Description::missing;
      is_sound &= (!instructions.isPredicated(*instruction) || runs_if_call_does(distance)) &&
                  (!value->second || reads_only_preserved(*value->second, distance));
      if (value->first.isImm())
        return is_sound ? Description::sound : Description::wrong;
      argument = value->first.getReg();
      // AArch64's zero register has the DWARF number of the stack pointer.
      if (argument && machine.target.shape(argument).is_zero)
        return is_sound && registers.getDwarfRegNum(argument, false) == 0 ? Description::sound
                                                                          : Description::wrong;
      if (printer_trusts(argument) && !is_written(argument, distance))
        return is_sound && is_preserved(machine.cells.of_register(argument)) &&
                       machine.target.starts_dwarf_register(argument)
                   ? Description::sound
                   : Description::wrong;
    }
    if (!starts_function)
      return Description::missing;
    return is_sound ? Description::sound : Description::wrong;
  }

  MCRegister find_copy(MCRegister argument, const Cursor &cursor) const {
    Cell cell = machine.cells.of_register(argument);
    if (cell == none || call.isReturn() ||
        llvm::any_of(machine.effects.of(step), [&](const Effect &effect) {
          return effect.cell == cell && (effect.in_delay_slot || call.isBundledWithPred());
        }))
      return {};
    unsigned bits = machine.target.shape(argument).bits;
    Term wanted = machine.values.narrow(cursor[cell], bits);
    MCRegister copy;
    cursor.for_each_holder(machine.values.core(wanted), [&](Cell holder) {
      const CellInfo &info = machine.cells[holder];
      if (!info.is_integer() || info.bits < bits ||
          machine.values.narrow(cursor[holder], bits) != wanted || !is_preserved(holder))
        return;
      MCRegister reg = info.register_for(info.bits);
      if (registers.isCalleeSavedPhysReg(reg, machine.function) && !is_frame_register(reg))
        copy = reg;
    });
    return copy;
  }

private:
  bool is_frame_register(MCRegister reg) const {
    return reg == machine.target.stack_pointer ||
           reg == registers.getFrameRegister(machine.function).asMCReg();
  }

  /// The link register counts as callee-saved, though every call overwrites it.
  bool printer_trusts(MCRegister reg) const {
    return reg && (is_frame_register(reg) || registers.isCalleeSavedPhysReg(reg, machine.function));
  }

  bool is_preserved(Cell cell) const {
    return cell != none && llvm::none_of(machine.effects.of(step), [&](const Effect &effect) {
             bool keeps_low_part = effect.left.cell == cell && effect.copied_bits() >= 64;
             return effect.cell == cell && (effect.in_delay_slot || !keeps_low_part);
           });
  }

  /// Whether one of the last `count` instructions before the callee starts writes `reg`.
  bool is_written(MCRegister reg, size_t count) const {
    return llvm::any_of(
        llvm::ArrayRef(preceding).take_front(count),
        [&](const MachineInstr *later) { return later->modifiesRegister(reg, &registers); });
  }

  /// Whether the call and the instruction at `distance` have one condition, as `movge r0, 7; blge
  /// f`.
  bool runs_if_call_does(size_t distance) const {
    const MachineInstr &instruction = *preceding[distance];
    int own = instruction.findFirstPredOperandIdx();
    int calls = call.findFirstPredOperandIdx();
    if (own < 0 || calls < 0 || !machine.function.getSubtarget().getInstrInfo()->isPredicated(call))
      return false;
    const llvm::MachineOperand &flags = call.getOperand(calls + 1);
    return instruction.getOperand(own).isIdenticalTo(call.getOperand(calls)) && flags.isReg() &&
           flags.getReg() && !is_written(flags.getReg(), distance + 1);
  }

  /// The printer takes `addsd 8(%rsp), %xmm0` for a load, and fills any load up with zeros.
  bool is_plain_load(const MachineInstr &instruction) const {
    const Semantics *row = machine.target.semantics(instruction.getOpcode());
    return row && row->operation == Operation::load && row->source_upper != Upper::sign &&
           (row->upper != Upper::sign || machine.target.architecture->upper_half != Upper::zero);
  }

  bool is_stored_to(const MachineInstr &load, size_t count) const {
    return llvm::any_of(
        llvm::ArrayRef(preceding).take_front(count), [&](const MachineInstr *later) {
          return llvm::any_of(later->memoperands(), [&](const llvm::MachineMemOperand *access) {
            return access->isStore() && load.hasOneMemOperand() &&
                   access->getPseudoValue() == load.memoperands()[0]->getPseudoValue();
          });
        });
  }

  bool reads_only_preserved(const llvm::DIExpression &expression, size_t distance) const {
    for (Operator op : expression.expr_ops()) {
      if (is_load(op)) {
        if (call.isReturn() || !is_plain_load(*preceding[distance]) ||
            is_stored_to(*preceding[distance], distance))
          return false;
      } else if (op.getOp() == DW_OP_bregx ||
                 (op.getOp() >= DW_OP_breg0 && op.getOp() <= DW_OP_breg31)) {
        std::optional<MCRegister> reg = registers.getLLVMRegNum(
            op.getOp() == DW_OP_bregx ? op.getArg(0) : op.getOp() - DW_OP_breg0, false);
        if (!reg || !printer_trusts(*reg) || !is_preserved(machine.cells.of_register(*reg)) ||
            is_written(*reg, distance + 1))
          return false;
      }
    }
    return true;
  }

  const Machine &machine;
  const llvm::TargetRegisterInfo &registers;
  const MachineInstr &call;
  const Step step;
  /// The instructions from the previous call or the block's start up to the callee, last first.
  llvm::SmallVector<const MachineInstr *, 16> preceding;
  bool starts_function = false;
};

void repair_call(const Machine &machine, const MachineInstr &call, Step step, const Cursor &cursor,
                 KeptArguments &kept) {
  auto found = machine.function.getCallSitesInfo().find(&call);
  if (found == machine.function.getCallSitesInfo().end())
    return;
  llvm::MachineFunction::CallSiteInfo info = found->second;
  CallSite site(machine, call, step);
  llvm::erase_if(info.ArgRegPairs, [&](const llvm::MachineFunction::ArgRegPair &pair) {
    Description description = site.check_description(pair.Reg);
    if (description == Description::sound)
      return false;
    MCRegister copy = site.find_copy(pair.Reg, cursor);
    if (copy)
      kept[{&machine.function.getFunction(), &call}].push_back({pair.Reg, copy});
    return !copy && description == Description::wrong;
  });
  if (info.ArgRegPairs.size() == found->second.ArgRegPairs.size())
    return;
  machine.function.eraseAdditionalCallInfo(&call);
  machine.function.addCallSiteInfo(&call, std::move(info));
}

/// The printer describes call sites when it has already printed the function's code, and calls its
/// handlers just before. So a copy that we insert then is described, but is never part of the code.
class CopyInserter final : public llvm::AsmPrinterHandler {
public:
  CopyInserter(llvm::AsmPrinter &printer, std::shared_ptr<KeptArguments> kept)
      : printer(printer), kept(std::move(kept)) {}

  void beginFunction(const llvm::MachineFunction * /*function*/) override {}
  void endModule() override {}

  void endFunction(const llvm::MachineFunction * /*function*/) override {
    const llvm::MCInstrDesc &copy =
        printer.MF->getSubtarget().getInstrInfo()->get(llvm::TargetOpcode::COPY);
    for (llvm::MachineBasicBlock &block : *printer.MF) {
      for (MachineInstr &call : block) {
        auto found = call.isCall() ? kept->find({&printer.MF->getFunction(), &call}) : kept->end();
        if (found == kept->end())
          continue;
        for (KeptArgument each : found->second)
          llvm::BuildMI(block, call, llvm::DebugLoc(), copy, each.argument).addReg(each.copy);
        kept->erase(found);
      }
    }
  }

private:
  llvm::AsmPrinter &printer;
  std::shared_ptr<KeptArguments> kept;
};

} // namespace

void repair_call_sites(const Machine &machine, KeptArguments &kept) {
  if (machine.function.getCallSitesInfo().empty())
    return;
  for_each_step(machine, [&](Step step, const MachineInstr &head, const Cursor &cursor) {
    for (const MachineInstr &member : bundle_members(head))
      if (member.isCall(MachineInstr::IgnoreBundle))
        repair_call(machine, member, step, cursor, kept);
  });
}

void describe_kept_arguments(llvm::AsmPrinter &printer, std::shared_ptr<KeptArguments> kept) {
  printer.addAsmPrinterHandler(std::make_unique<CopyInserter>(printer, std::move(kept)));
}

} // namespace dwarfcov
