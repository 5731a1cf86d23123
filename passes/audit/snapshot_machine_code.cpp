// Takes a snapshot of machine code. Before register allocation a value is a virtual register, which
// is never overwritten. After it, RegisterValues tells how long a value lives.
#include "passes/audit/quick_hash.h"
#include "passes/audit/register_values.h"

#include "llvm/CodeGen/MachineFrameInfo.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetLowering.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;
using llvm::MachineOperand;
using Value = Snapshot::Value;

/// Whether selection may have emptied this record by replacing its value's node. It also empties a
/// record if an operand never gets a node: an unused argument, or a value not exported by its
/// block.
bool may_have_lost_node(const llvm::DbgVariableRecord &record) {
  if (record.isKillLocation())
    return false;
  bool has_node = false;
  for (const llvm::Value *value : record.location_ops()) {
    if (const auto *instruction = llvm::dyn_cast<llvm::Instruction>(value)) {
      const llvm::BasicBlock *home = instruction->getParent();
      has_node |= home == record.getParent();
      if (home != record.getParent() && !llvm::isa<llvm::PHINode>(instruction) &&
          !instruction->isUsedOutsideOfBlock(home))
        return false;
    } else if (llvm::isa<llvm::Argument>(value)) {
      has_node |= record.getParent()->isEntryBlock();
      if (value->use_empty())
        return false;
    }
  }
  return has_node;
}

class MachineSnapshotBuilder {
public:
  MachineSnapshotBuilder(const PassRun &run, Snapshot &snapshot)
      : function(*run.machine), registers(function.getRegInfo()), is_tracked(run.is_tracked),
        snapshot(snapshot), blocks(snapshot.add_blocks<llvm::MachineBasicBlock>(function)) {
    if (is_tracked)
      for (Predecessors &predecessors : snapshot.graph)
        predecessors.clear();
    if (function.getProperties().hasNoVRegs())
      allocated.emplace(snapshot, blocks, !is_tracked);
    index_definitions();
    add_homes();
    for (uint32_t block = 0; block < blocks.size(); ++block) {
      for (const MachineInstr &instruction : blocks[block]->instrs()) {
        if (instruction.isDebugValue() || (instruction.isDebugRef() && !is_tracked))
          add_record(instruction, block);
        else if (becomes_code(instruction))
          snapshot.instructions.push_back({instruction.getDebugLoc().get(), block,
                                           instruction.isCall(MachineInstr::IgnoreBundle),
                                           instruction.isReturn(MachineInstr::IgnoreBundle)});
      }
    }
    if (run.selects)
      mark_replaced_nodes();
  }

  bool can_merge() const { return allocated || registers.isSSA(); }

  Value merge(uint32_t block, llvm::ArrayRef<Value> incoming) {
    if (allocated)
      return allocated->merge(block, incoming);
    for (const MachineInstr &phi : blocks[block]->instrs()) {
      if (!phi.isPHI())
        break;
      auto takes = [&](const auto &edge) {
        auto [from, value] = edge;
        for (unsigned index = 1; index < phi.getNumOperands(); index += 2)
          if (phi.getOperand(index + 1).getMBB() == blocks[from])
            return value == 0 || virtual_value(phi.getOperand(index).getReg()) == value;
        return false;
      };
      if (llvm::all_of(llvm::zip(snapshot.graph[block], incoming), takes))
        return phi.getOperand(0).getReg().id();
    }
    return 0;
  }

  Status status_of(Value value, uint32_t position, bool during_call) const {
    if (allocated)
      return allocated->status_of(value, position, during_call);
    llvm::Register named(value);
    return named.isVirtual() && position < first_defined[named.virtRegIndex()] ? Status::early
                                                                               : Status::available;
  }

private:
  void index_definitions() {
    first_defined.assign(allocated ? 0 : registers.getNumVirtRegs(), UINT32_MAX);
    uint32_t position = 0;
    for (const llvm::MachineBasicBlock *block : blocks) {
      for (const MachineInstr &instruction : block->instrs()) {
        position += becomes_code(instruction);
        unsigned number = instruction.isDebugPHI() ? instruction.getOperand(1).getImm()
                                                   : instruction.peekDebugInstrNum();
        // Tail duplication leaves several DBG_PHIs of one number, which we do not merge.
        if (number != 0 && !numbered.try_emplace(number, &instruction).second)
          numbered[number] = nullptr;
        if (!allocated)
          for (const MachineOperand &operand : instruction.all_defs())
            if (llvm::Register defined = operand.getReg(); defined.isVirtual())
              first_defined[defined.virtRegIndex()] =
                  std::min(first_defined[defined.virtRegIndex()], position);
      }
    }
    for (const llvm::MachineFunction::DebugSubstitution &entry : function.DebugValueSubstitutions)
      substitutions[entry.Src] = entry.Dest;
  }

  void add_homes() {
    for (const llvm::MachineFunction::VariableDbgInfo &home : function.getVariableDbgInfo())
      if (home.Var && home.inStackSlot() &&
          !function.getFrameInfo().isDeadObjectIndex(home.getStackSlot()))
        snapshot.add({.variable = home.Var,
                      .inlined_at = home.Loc->getInlinedAt(),
                      .expression = home.Expr,
                      .text_hash = static_cast<uint64_t>(home.getStackSlot()),
                      .is_home = true},
                     0);
  }

  void add_record(const MachineInstr &instruction, uint32_t block) {
    Snapshot::Record record{.variable = instruction.getDebugVariable(),
                            .inlined_at = instruction.getDebugLoc()->getInlinedAt(),
                            .expression = instruction.getDebugExpression(),
                            .first_operand = static_cast<uint32_t>(snapshot.operands.size())};
    QuickHash text_hash;
    text_hash.add_address(record.expression).add(instruction.isIndirectDebugValue());
    for (const MachineOperand &operand : instruction.debug_operands()) {
      text_hash.add(hash_value(operand));
      snapshot.operands.push_back(value_of(operand));
      if (snapshot.operands.back() == 0)
        record.status = Status::undefined;
    }
    // An entry value may or may not resolve. If it does not, the register is what was lost.
    if (record.expression->isEntryValue())
      record.status = Status::overwritten;
    record.text_hash = text_hash.value;
    snapshot.add(record, block);
  }

  /// Returns 0 if the operand has no value.
  Value value_of(const MachineOperand &operand) {
    if (operand.isDbgInstrRef())
      return referenced_value({operand.getInstrRefInstrIndex(), operand.getInstrRefOpIndex()});
    if (!operand.isReg())
      return hash_value(operand) | Snapshot::fixed;
    llvm::Register named = operand.getReg();
    if (!named)
      return 0;
    if (named.isVirtual())
      return registers.def_empty(named) ? 0 : virtual_value(named);
    // Until the end we trust the tracker to restate a slot whenever the stack pointer moves.
    if (!allocated || (!is_tracked && (named == stack_pointer || named == frame_pointer)))
      return named.id() | Snapshot::fixed;
    return allocated->value_of(operand);
  }

  Value virtual_value(llvm::Register named) const {
    while (registers.isSSA()) {
      const MachineInstr *copy = registers.getUniqueVRegDef(named);
      if (!copy || !copy->isCopy() || !copy->getOperand(1).getReg().isVirtual())
        break;
      named = copy->getOperand(1).getReg();
    }
    return named.id();
  }

  Value referenced_value(llvm::MachineFunction::DebugInstrOperandPair reference) {
    for (auto next = substitutions.find(reference); next != substitutions.end();
         next = substitutions.find(reference))
      reference = next->second;
    auto [number, index] = reference;
    Value opaque = QuickHash().add(number).value | Snapshot::fixed;
    auto found = numbered.find(number);
    if (found == numbered.end())
      return !allocated && function.DebugPHIPositions.contains(number) ? opaque : 0;
    const MachineInstr *instruction = found->second;
    if (!instruction || index == llvm::MachineFunction::DebugOperandMemNumber)
      return opaque;
    if (instruction->isDebugPHI() && instruction->getOperand(0).isFI())
      return allocated ? allocated->value_of(instruction->getOperand(0)) : opaque;
    if (index >= instruction->getNumOperands() || !instruction->getOperand(index).isReg())
      return 0;
    return value_of(instruction->getOperand(index));
  }

  /// Marks a variable's undefined records as `replaced` where a block has more of them than the IR
  /// accounts for, and had a record whose value got a node.
  void mark_replaced_nodes() {
    struct UndefinedRecordCount {
      int unaccounted = 0;
      bool at_risk = false;
    };
    using Key = std::tuple<const llvm::BasicBlock *, const void *, const void *>;
    auto key_of = [&](const Snapshot::Record &record) {
      return Key(blocks[record.block]->getBasicBlock(), record.variable, record.inlined_at);
    };
    llvm::DenseMap<Key, UndefinedRecordCount> balances;
    for (const Snapshot::Record &record : snapshot.records)
      if (record.status == Status::undefined)
        ++balances[key_of(record)].unaccounted;
    for (const llvm::Instruction &instruction : llvm::instructions(function.getFunction()))
      for (const llvm::DbgVariableRecord &record :
           llvm::filterDbgVars(instruction.getDbgRecordRange()))
        if (auto found = balances.find({instruction.getParent(), record.getVariable(),
                                        record.getDebugLoc()->getInlinedAt()});
            found != balances.end()) {
          found->second.unaccounted -= record.isKillLocation();
          found->second.at_risk |= may_have_lost_node(record);
        }
    for (Snapshot::Record &record : snapshot.records)
      if (UndefinedRecordCount balance = balances.lookup(key_of(record));
          record.status == Status::undefined && balance.at_risk && balance.unaccounted > 0)
        record.status = Status::replaced;
  }

  const llvm::MachineFunction &function;
  const llvm::MachineRegisterInfo &registers;
  bool is_tracked;
  Snapshot &snapshot;
  std::vector<const llvm::MachineBasicBlock *> blocks;
  llvm::Register stack_pointer =
      function.getSubtarget().getTargetLowering()->getStackPointerRegisterToSaveRestore();
  llvm::Register frame_pointer =
      function.getSubtarget().getRegisterInfo()->getFrameRegister(function);
  std::optional<RegisterValues> allocated;
  std::vector<uint32_t> first_defined;
  llvm::DenseMap<unsigned, const MachineInstr *> numbered;
  llvm::DenseMap<std::pair<unsigned, unsigned>, std::pair<unsigned, unsigned>> substitutions;
};

} // namespace

void snapshot_machine_code(const PassRun &run, Snapshot &snapshot) {
  auto builder = std::make_shared<MachineSnapshotBuilder>(run, snapshot);
  if (builder->can_merge())
    snapshot.merge = [builder](uint32_t block, llvm::ArrayRef<Value> incoming) {
      return builder->merge(block, incoming);
    };
  snapshot.status_of = [builder](Value value, uint32_t position, bool during_call) {
    return builder->status_of(value, position, during_call);
  };
}

} // namespace dwarfcov
