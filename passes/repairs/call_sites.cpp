// Locates each argument as the tracker would a variable. Where that fails, predicts how LLVM will
// describe the argument, and lets it only if that is right.
#include "passes/repairs/call_sites.h"

#include "passes/machine/instructions.h"
#include "passes/variables/form.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::MachineInstr;
using llvm::MCRegister;

enum class Description { missing, sound, wrong };

/// In an inlined frame, gdb would evaluate an entry value with the wrong frame's registers.
bool may_pass_on_entry_values(const Machine &machine, const MachineInstr &call) {
  return machine.cells.allows_entry_values &&
         !(call.getDebugLoc() && call.getDebugLoc().getInlinedAt());
}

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
    return is_sound && may_pass_on_entry_values(machine, call) ? Description::sound
                                                               : Description::wrong;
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

/// How many steps the expression of an argument may take.
constexpr int argument_effort = 4;

class CallDescriber {
public:
  CallDescriber(const Machine &machine, const Locator &locator)
      : machine(machine), locator(locator) {
    for (auto [step, instruction] : llvm::enumerate(machine.graph.instructions)) {
      const llvm::MachineOperand *address =
          machine.target.architecture->loaded_address(*instruction);
      // Debug info must not be the last thing that refers to an undefined symbol.
      if (address && !address->getGlobal()->isDeclarationForLinker())
        for (unsigned index : machine.effects.indices(step, step + 1))
          if (Term term = machine.numbering.after_effect(index);
              term.offset == 0 &&
              machine.effects.all[index].cell ==
                  machine.cells.of_register(instruction->getOperand(0).getReg()))
            addresses[term.value] = address;
    }
  }

  CallDescription describe(const MachineInstr &call, Step step, const Cursor &cursor) const {
    const auto &listed = machine.function.getCallSitesInfo();
    auto info = listed.find(&call);
    llvm::SmallVector<Cell, 64> lost = machine.cells_lost_in_call(step);
    Locator::Query direct = {cursor, step, lost};
    Locator::Query from_caller = direct;
    from_caller.may_use_entry_value = may_pass_on_entry_values(machine, call);

    CallDescription result = {&call};
    std::optional<CallSite> site;
    for (MCRegister reg : argument_registers(call, lost)) {
      std::optional<Term> term = argument_term(call, reg, step, cursor);
      if (term && add_argument(result, reg, *term, direct))
        continue;
      if (info != listed.end() && !site)
        site.emplace(machine, call, step);
      if (site && site->check_description(reg) == Description::sound)
        result.left_to_llvm.push_back(reg);
      else if (term)
        add_argument(result, reg, *term, from_caller);
    }
    return result;
  }

private:
  /// LLVM lists the arguments only for some targets, and not under LTO. Otherwise they are the
  /// scratch registers that the call reads. One of 8 bits is x86's count of vector arguments.
  llvm::SmallVector<MCRegister> argument_registers(const MachineInstr &call,
                                                   llvm::ArrayRef<Cell> lost) const {
    llvm::SmallVector<MCRegister> result;
    const auto &listed = machine.function.getCallSitesInfo();
    if (auto info = listed.find(&call); info != listed.end() && !info->second.ArgRegPairs.empty()) {
      for (const llvm::MachineFunction::ArgRegPair &pair : info->second.ArgRegPairs)
        if (!call.findRegisterUseOperand(pair.Reg, nullptr) ||
            !call.findRegisterUseOperand(pair.Reg, nullptr)->isUndef())
          result.push_back(pair.Reg);
      return result;
    }
    for (const llvm::MachineOperand &use : call.implicit_operands()) {
      if (!use.isReg() || !use.readsReg() || !use.getReg().isPhysical())
        continue;
      Cell cell = machine.cells.of_register(use.getReg());
      if (llvm::is_contained(lost, cell) && machine.target.shape(use.getReg()).bits > 8 &&
          !machine.function.getRegInfo().isReserved(use.getReg()) &&
          !machine.target.registers.isCalleeSavedPhysReg(use.getReg(), machine.function) &&
          llvm::none_of(result,
                        [&](MCRegister reg) { return machine.cells.of_register(reg) == cell; }))
        result.push_back(use.getReg());
    }
    return result;
  }

  /// What an integer register holds when the callee starts.
  std::optional<Term> argument_term(const MachineInstr &call, MCRegister reg, Step step,
                                    const Cursor &cursor) const {
    Cell cell = machine.cells.of_register(reg);
    if (cell == none || !machine.cells[cell].is_integer() || call.isBundledWithPred())
      return std::nullopt;
    for (unsigned index : machine.effects.indices(step, step + 1))
      if (machine.effects.all[index].cell == cell && machine.effects.all[index].in_delay_slot)
        return machine.numbering.after_effect(index);
    return cursor[cell];
  }

  bool add_argument(CallDescription &call, MCRegister reg, Term term,
                    const Locator::Query &query) const {
    const CellInfo &cell = machine.cells[machine.cells.of_register(reg)];
    CallArgument argument = {cell.register_for(cell.bits)};
    if (const llvm::MachineOperand *address = addresses.lookup(term.value)) {
      argument.global = address->getGlobal();
      argument.offset = address->getOffset() + term.offset;
    } else if (!locator.push(argument.location, term, machine.target.shape(reg).bits, query,
                             argument_effort)) {
      return false;
    }
    call.arguments.push_back(std::move(argument));
    return true;
  }

  const Machine &machine;
  const Locator &locator;
  /// The values that are the addresses of globals.
  llvm::DenseMap<Value, const llvm::MachineOperand *> addresses;
};

} // namespace

std::vector<CallDescription> describe_calls(const Machine &machine, const Locator &locator) {
  std::vector<CallDescription> calls;
  if (!machine.function.getFunction().getSubprogram()->areAllCallsDescribed() ||
      !machine.function.getTarget().Options.ShouldEmitDebugEntryValues())
    return calls;
  CallDescriber describer(machine, locator);
  for_each_step(machine, [&](Step step, const MachineInstr &head, const Cursor &cursor) {
    for (const MachineInstr &member : bundle_members(head))
      if (member.isCall(MachineInstr::IgnoreBundle))
        calls.push_back(describer.describe(member, step, cursor));
  });
  return calls;
}

} // namespace dwarfcov
