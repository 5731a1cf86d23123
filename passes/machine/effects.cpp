// Decodes instructions into effects, from the architecture's table and LLVM's hooks.
#include "passes/machine/effects.h"

#include "passes/machine/arithmetic.h"
#include "passes/machine/instructions.h"

#include "llvm/CodeGen/TargetFrameLowering.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/IR/Function.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;

Effect copy(Cell to, Cell from, unsigned bits, Upper upper = Upper::unknown) {
  return {.cell = to, .kind = Effect::Kind::sum, .upper = upper, .bits = bits, .left = {from}};
}

class Decoder {
public:
  Decoder(const llvm::MachineFunction &function, Cells &cells, Target &target,
          std::vector<Effect> &effects)
      : function(function), subtarget(function.getSubtarget()), cells(cells), target(target),
        architecture(*target.architecture), effects(effects),
        moves_stack_for_calls(!subtarget.getFrameLowering()->hasReservedCallFrame(function)) {}

  void decode_step(const MachineInstr &head) {
    if (head.getParent()->isEHPad() && &head == &head.getParent()->front())
      enter_landing_pad(*head.getParent());
    if (!head.isBundledWithSucc()) {
      decode(head, true);
    } else if (!head.isBundle() && head.hasDelaySlot(MachineInstr::IgnoreBundle)) {
      size_t first = effects.size();
      decode(*head.getNextNode(), true);
      for (Effect &effect : llvm::drop_begin(effects, first))
        effect.in_delay_slot = true;
      decode(head, true);
    } else {
      // The members of a bundle may run in parallel, so we only record what they overwrite.
      for (const MachineInstr &member : bundle_members(head))
        decode(member, false);
    }
  }

private:
  void decode(const MachineInstr &instruction, bool runs_alone) {
    start = effects.size();
    if (instruction.isDebugPHI())
      decode_debug_phi(instruction);
    // A conditional return changes nothing on the path that stays in the function.
    if (instruction.isMetaInstruction() || instruction.isReturn(MachineInstr::IgnoreBundle))
      return;
    if (runs_alone && architecture.lanes && decode_moves(instruction))
      return;
    if (runs_alone && !architecture.lanes && !subtarget.getInstrInfo()->isPredicated(instruction))
      decode_known(instruction);
    overwrite_registers(instruction);
    if (instruction.mayStore(MachineInstr::IgnoreBundle))
      overwrite_slots(instruction);
  }

  /// The first effect that an instruction has on a cell is the one that we know most about.
  void add(const Effect &effect) {
    if (effect.cell == none || llvm::any_of(llvm::drop_begin(effects, start), [&](auto &earlier) {
          return earlier.cell == effect.cell;
        }))
      return;
    auto is_too_narrow = [&](Input input) {
      return input.cell != none && cells[input.cell].bits < (input.bits ? input.bits : effect.bits);
    };
    bool reads_too_much = is_too_narrow(effect.left) || is_too_narrow(effect.right);
    effects.push_back(reads_too_much ? Effect{.cell = effect.cell} : effect);
  }

  void add(llvm::ArrayRef<Clobber> clobbered) {
    for (auto [cell, kept_bits] : clobbered)
      add(kept_bits ? copy(cell, cell, kept_bits) : Effect{.cell = cell});
  }

  void move_stack_pointer(int64_t bytes) {
    Effect effect = copy(cells.stack_pointer, cells.stack_pointer, target.word_bits);
    effect.constant = bytes;
    add(effect);
  }

  void enter_landing_pad(const llvm::MachineBasicBlock &pad) {
    start = effects.size();
    const llvm::Function &source = function.getFunction();
    const llvm::Constant *personality =
        source.hasPersonalityFn() ? source.getPersonalityFn() : nullptr;
    const llvm::TargetLowering &lowering = *subtarget.getTargetLowering();
    for (llvm::Register reg : {lowering.getExceptionPointerRegister(personality),
                               lowering.getExceptionSelectorRegister(personality)})
      if (reg)
        add(cells.clobbered_by_write(reg));
    if (pad.isEHFuncletEntry())
      add(cells.clobbered_by_call(target.registers.getNoPreservedMask()));
    if (const uint32_t *mask = target.registers.getCustomEHPadPreservedMask(function))
      add(cells.clobbered_by_call(mask));
    // The unwinder pops the arguments that were pushed for the call.
    if (moves_stack_for_calls && cells.stack_pointer != none)
      add({.cell = cells.stack_pointer,
           .kind = cells[cells.stack_pointer].is_frame_base ? Effect::Kind::frame_restored
                                                            : Effect::Kind::unknown});
  }

  void decode_debug_phi(const MachineInstr &phi) {
    Cell reference = cells.of_reference(phi.getOperand(1).getImm());
    const MachineOperand &place = phi.getOperand(0);
    Cell source = place.isFI()    ? cells.of_frame_index(place.getIndex())
                  : place.isReg() ? cells.of_register(place.getReg())
                                  : none;
    add(source == none ? Effect{.cell = reference} : copy(reference, source, cells[source].bits));
  }

  void decode_known(const MachineInstr &instruction) {
    if (const Semantics *row = target.semantics(instruction.getOpcode())) {
      decode_row(instruction, *row);
    } else if (instruction.isCall(MachineInstr::IgnoreBundle)) {
      if (int64_t bytes = architecture.bytes_popped_by_callee(instruction, cells, target))
        move_stack_pointer(bytes);
    } else if (instruction.isCopyLike()) {
      // These are only there before the last passes, which drop a copy that nothing reads.
      if (!instruction.allDefsAreDead())
        decode_copy(instruction.getOperand(0).getReg(),
                    instruction.getOperand(instruction.isCopy() ? 1 : 2).getReg());
    } else if (architecture.has_reliable_copy_hook) {
      if (auto pair = subtarget.getInstrInfo()->isCopyInstr(instruction))
        decode_copy(pair->Destination->getReg(), pair->Source->getReg());
    }

    // MIPS can leave a truncated value unextended, so only zeros are relied on.
    if (architecture.upper_half == Upper::zero && !instruction.isInlineAsm() &&
        !instruction.isPseudo())
      for (const MachineOperand &result : instruction.defs())
        if (result.isReg() && result.getReg() && target.shape(result.getReg()).integer &&
            target.shape(result.getReg()).bits == 32)
          add({.cell = cells.of_register(result.getReg()), .upper = Upper::zero, .bits = 32});
  }

  bool decode_moves(const MachineInstr &instruction) {
    auto cell_of = [&](Move::Place place) {
      return place.lane ? cells.of_lane(place.reg, *place.lane) : cells.of_register(place.reg);
    };
    for (auto [to, from] : architecture.lanes->moves_of(instruction)) {
      if (cell_of(from) != none)
        add(copy(cell_of(to), cell_of(from), cells[cell_of(from)].bits));
      else
        add({.cell = cell_of(to)});
      if (to.lane)
        add({.cell = cells.of_register(to.reg)});
      else
        add(cells.clobbered_by_write(to.reg));
    }
    return effects.size() > start;
  }

  void decode_copy(llvm::MCRegister to, llvm::MCRegister from) {
    if (cells.of_register(from) != none)
      add(copy(cells.of_register(to), cells.of_register(from),
               std::min(target.shape(to).bits, target.shape(from).bits)));
  }

  void decode_row(const MachineInstr &instruction, const Semantics &row) {
    llvm::ArrayRef<MachineOperand> operands(instruction.operands_begin(),
                                            instruction.getNumExplicitOperands());
    llvm::ArrayRef<MachineOperand> list =
        operands.drop_front(instruction.getDesc().getNumOperands() - 1);
    switch (row.operation) {
    case Operation::push:
      return move_stack_pointer(-row.bits / 8);
    case Operation::pop:
      return move_stack_pointer(row.bits / 8);
    case Operation::load:
      return transfer(instruction, row, operands.take_front(1));
    case Operation::store:
      return transfer(instruction, row, operands.slice(architecture.stored_operand, 1));
    case Operation::load_pair:
    case Operation::store_pair:
      return transfer(instruction, row, operands.take_front(2));
    case Operation::load_list:
    case Operation::store_list:
      return transfer(instruction, row, list);
    case Operation::push_and_pop:
    case Operation::store_converted:
    case Operation::store_widened:
      return;
    default:
      if (std::optional<Effect> effect = decode_arithmetic(instruction, row, cells, target))
        add(*effect);
    }
  }

  /// The slots that an instruction moves `count` values to or from, by address, or else nothing.
  llvm::SmallVector<Cell, 2> slots_accessed(const MachineInstr &instruction, size_t count,
                                            unsigned bits) const {
    llvm::SmallVector<Cell, 2> slots;
    for (const llvm::MachineMemOperand *access : instruction.memoperands()) {
      std::optional<int> index = frame_index_of(*access);
      Cell slot = index && access->getOffset() == 0 ? cells.of_frame_index(*index) : none;
      if (slot == none || (function.getDataLayout().isBigEndian() && cells[slot].bits != bits))
        return {};
      slots.push_back(slot);
    }
    if (slots.size() != count)
      return {};
    // Slots that are accessed together may still be described from different registers.
    if (llvm::any_of(slots, [&](Cell slot) { return cells[slot].base != cells[slots[0]].base; }))
      return {};
    std::ranges::sort(slots, {}, [&](Cell slot) { return cells[slot].offset; });
    for (auto [position, slot] : llvm::enumerate(slots))
      if (cells[slot].offset != cells[slots[0]].offset + int64_t(position * bits / 8))
        return {};
    return slots;
  }

  void transfer(const MachineInstr &instruction, const Semantics &row,
                llvm::ArrayRef<MachineOperand> data) {
    unsigned bits = row.bits ? row.bits : target.word_bits;
    llvm::SmallVector<Cell, 2> slots = slots_accessed(instruction, data.size(), bits);
    for (auto [position, operand] : llvm::enumerate(data)) {
      Cell slot = slots.empty() ? none : slots[position];
      Cell reg = operand.isReg() ? cells.of_register(operand.getReg()) : none;
      if (operand.isReg() && operand.isDef()) {
        Effect effect = copy(reg, slot, bits, row.upper);
        effect.left = {slot, row.source_bits, row.source_upper};
        if (slot != none)
          add(effect);
        else if (row.upper != Upper::unknown)
          add({.cell = reg, .upper = row.upper, .bits = bits});
      } else if (reg != none || operand.isImm() ||
                 (operand.isReg() && target.shape(operand.getReg()).is_zero)) {
        Effect effect = copy(slot, reg, bits);
        effect.constant = operand.isImm() ? operand.getImm() : 0;
        add(effect);
      }
    }
  }

  void overwrite_registers(const MachineInstr &instruction) {
    bool is_call = instruction.isCall(MachineInstr::IgnoreBundle);
    auto is_written = [&](const MachineOperand &operand) {
      return operand.isReg() && operand.isDef() && operand.getReg().isPhysical() &&
             !(is_call && cells.of_register(operand.getReg()) == cells.stack_pointer);
    };
    for (const MachineOperand &operand : instruction.operands())
      if (is_written(operand))
        add({.cell = cells.of_register(operand.getReg())});
    // Each operand may clobber another part of the same cell, so a cell can get several effects.
    size_t replaced_end = effects.size();
    for (const MachineOperand &operand : instruction.operands()) {
      if (!operand.isRegMask() && !is_written(operand))
        continue;
      for (auto [cell, kept_bits] : operand.isRegMask()
                                        ? cells.clobbered_by_call(operand.getRegMask())
                                        : cells.clobbered_by_write(operand.getReg()))
        if (std::none_of(effects.begin() + start, effects.begin() + replaced_end,
                         [&](const Effect &effect) { return effect.cell == cell; }))
          effects.push_back(kept_bits ? copy(cell, cell, kept_bits) : Effect{.cell = cell});
    }
  }

  void overwrite_slots(const MachineInstr &instruction) {
    for (const llvm::MachineMemOperand *access : instruction.memoperands())
      if (std::optional<int> index = frame_index_of(*access); index && access->isStore())
        add({.cell = cells.of_frame_index(*index)});

    // A pass may have dropped the description of a store into the frame.
    const Semantics *row = target.semantics(instruction.getOpcode());
    bool is_undescribed =
        !(row && row->operation == Operation::store_converted) && instruction.memoperands_empty() &&
        !instruction.isCall(MachineInstr::IgnoreBundle) &&
        !instruction.getFlag(MachineInstr::FrameSetup) &&
        !instruction.modifiesRegister(target.stack_pointer, &target.registers) &&
        llvm::any_of(instruction.explicit_uses(), [&](const MachineOperand &operand) {
          Cell cell = operand.isReg() ? cells.of_register(operand.getReg()) : none;
          return cell != none && (cells[cell].is_frame_base || cell == cells.stack_pointer);
        });
    if (!is_undescribed)
      return;
    // Only a tail call stores to the slot of an incoming argument.
    bool has_tail_call = function.getFrameInfo().hasTailCall();
    for (Cell cell : llvm::seq(cells.size()))
      if (cells[cell].is_slot() && (cells[cell].is_spill_slot || has_tail_call) &&
          (moves_stack_for_calls || architecture.may_store_to(instruction, cells[cell], cells)))
        effects.push_back({.cell = cell});
  }

  const llvm::MachineFunction &function;
  const llvm::TargetSubtargetInfo &subtarget;
  Cells &cells;
  Target &target;
  const Architecture &architecture;
  std::vector<Effect> &effects;
  const bool moves_stack_for_calls;
  /// The first effect of the current instruction.
  size_t start = 0;
};

/// MIPS does not flag its prologue, nor do all targets flag realigning the stack or setting a base
/// pointer. Such an instruction has no source line, and comes early in the prologue's block.
unsigned find_end_of_prologue(const FlowGraph &graph, const Effects &effects, Cell base) {
  unsigned last = none;
  NodeId first_node = none;
  bool has_called = false;
  for (NodeId node : graph.order) {
    for (Step step : graph.nodes[node].steps()) {
      const MachineInstr &head = *graph.instructions[step];
      for (unsigned index : effects.indices(step, step + 1)) {
        const Effect &effect = effects.all[index];
        if (effect.cell != base)
          continue;
        const MachineInstr &instruction = effect.in_delay_slot ? *head.getNextNode() : head;
        bool only_adjusts = effect.kind == Effect::Kind::sum && effect.right.cell == none;
        bool looks_like_setup =
            !instruction.getDebugLoc() && !instruction.getFlag(MachineInstr::FrameDestroy) &&
            !instruction.mayLoad(MachineInstr::IgnoreBundle) &&
            (first_node == none || (node == first_node && !has_called && !only_adjusts));
        if (instruction.getFlag(MachineInstr::FrameSetup) || looks_like_setup)
          last = index;
        if (first_node == none)
          first_node = node;
      }
      has_called |= first_node != none && head.isCall();
    }
  }
  return last;
}

} // namespace

Effects::Effects(const llvm::MachineFunction &function, const FlowGraph &graph, Cells &cells,
                 Target &target) {
  Decoder decoder(function, cells, target, all);
  for (const MachineInstr *instruction : graph.instructions) {
    first.push_back(all.size());
    decoder.decode_step(*instruction);
  }
  first.push_back(all.size());
  for (Cell base : cells.frame_bases)
    if (unsigned index = find_end_of_prologue(graph, *this, base); index != none)
      end_of_prologue[base] = index;
}

} // namespace dwarfcov
