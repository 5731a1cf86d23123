#include "passes/repairs/notes.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

/// The records and calls of one IR block. Each record is listed by how many calls precede it.
struct SourceOrder {
  struct Record {
    llvm::DIExpression::FragmentInfo fragment;
    unsigned calls_before;
    bool may_be_in_memory;
  };

  explicit SourceOrder(const llvm::BasicBlock &block) {
    for (const llvm::Instruction &instruction : block) {
      for (const llvm::DbgVariableRecord &record :
           llvm::filterDbgVars(instruction.getDbgRecordRange()))
        records[llvm::DebugVariableAggregate(&record)].push_back(
            {llvm::DebugVariable(&record).getFragmentOrDefault(), unsigned(calls.size()),
             record.isDbgDeclare() || (record.isDbgAssign() && !record.isKillAddress())});
      if (llvm::isa<llvm::CallBase>(instruction) && !llvm::isa<llvm::IntrinsicInst>(instruction))
        calls.push_back(instruction.getDebugLoc());
    }
  }

  std::vector<const llvm::DILocation *> calls;
  llvm::DenseMap<llvm::DebugVariableAggregate, llvm::SmallVector<Record, 2>> records;
};

/// Records have no identity, so we count: a variable's last record in the machine code cannot stand
/// for a later one than its last in the IR, nor its last but one for a later than that, and so on.
void compare_orders(const llvm::BasicBlock &block, llvm::ArrayRef<const MachineInstr *> code,
                    Notes &notes) {
  SourceOrder source(block);
  std::vector<const MachineInstr *> calls;
  using Placed = std::pair<const MachineInstr *, unsigned>;
  llvm::MapVector<llvm::DebugVariable, llvm::SmallVector<Placed, 2>> records;
  for (const MachineInstr *instruction : code) {
    if (!instruction->isCall())
      records[{instruction->getDebugVariable(), instruction->getDebugExpression(),
               instruction->getDebugLoc()->getInlinedAt()}]
          .emplace_back(instruction, calls.size());
    else if (calls.size() < source.calls.size() &&
             source.calls[calls.size()] == instruction->getDebugLoc())
      calls.push_back(instruction);
  }

  for (const auto &[variable, placed] : records) {
    llvm::SmallVector<unsigned> originals;
    for (const SourceOrder::Record &record : source.records[llvm::DebugVariableAggregate(variable)])
      // The records of a variable in memory follow its stores instead.
      if (!record.may_be_in_memory &&
          llvm::DIExpression::fragmentsOverlap(record.fragment, variable.getFragmentOrDefault()))
        originals.push_back(record.calls_before);

    for (auto [was, entry] : llvm::zip(llvm::reverse(originals), llvm::reverse(placed))) {
      // Selection also repeats records. One has only moved if it is missing where it was.
      if (was >= entry.second ||
          std::ranges::equal_range(placed, was, {}, &Placed::second).size() >=
              std::ranges::equal_range(originals, was).size())
        continue;
      notes.late_records[calls[was]].push_back({calls[was]->getDebugLoc(), variable.getVariable(),
                                                entry.first->getDebugExpression(),
                                                entry.first->getDebugLoc()});
    }
  }
}

} // namespace

void note_late_records(const llvm::MachineFunction &function, Notes &notes) {
  llvm::MapVector<const llvm::BasicBlock *, std::vector<const MachineInstr *>> by_source;
  for (const llvm::MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block)
      if (block.getBasicBlock() && (instruction.isCall() || instruction.isDebugValueLike()))
        by_source[block.getBasicBlock()].push_back(&instruction);
  for (const auto &[block, code] : by_source) {
    auto is_call = [](const MachineInstr *instruction) { return instruction->isCall(); };
    if (!std::all_of(llvm::find_if(code, is_call), code.end(), is_call))
      compare_orders(*block, code, notes);
  }
}

void note_opcodes(const llvm::MachineFunction &function, Notes &notes) {
  for (const llvm::MachineBasicBlock &block : function)
    for (const MachineInstr &instruction : block)
      if (llvm::isTargetSpecificOpcode(instruction.getOpcode()))
        notes.opcodes[&instruction] = instruction.getOpcode();
}

Notes::Position Notes::position_of(const MachineInstr &instruction) const {
  Position position = positions.lookup(&instruction);
  return position.opcode == instruction.getOpcode() ? position : Position();
}

void note_positions(const llvm::MachineFunction &function, Notes &notes) {
  for (const llvm::MachineBasicBlock &block : function) {
    if (llvm::none_of(block, [](const MachineInstr &each) { return each.isDebugValue(); }))
      continue;
    // An earlier note knows more, unless the block has been copied or merged since.
    unsigned noted = notes.position_of(block.front()).block;
    if (noted != 0 && llvm::all_of(block, [&](const MachineInstr &each) {
          return each.isTerminator() || notes.position_of(each).block == noted;
        }))
      continue;
    ++notes.blocks_numbered;
    for (auto [index, instruction] : llvm::enumerate(block))
      notes.positions[&instruction] = {notes.blocks_numbered, unsigned(index),
                                       instruction.getOpcode()};
  }
}

} // namespace dwarfcov
