// Numbers the records, adds the probes, and builds the shadows' machine records from them.
#include "passes/selection/selection_watch.h"

#include "passes/machine/folded_loads.h"
#include "passes/optimizer/describe.h"

#include "llvm/CodeGen/MachineInstrBuilder.h"
#include "llvm/CodeGen/MachineRegisterInfo.h"
#include "llvm/CodeGen/TargetInstrInfo.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"
#include "llvm/IR/IntrinsicInst.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;
using llvm::MachineInstr;
using llvm::MachineOperand;

/// A position in this column has a record's number for its line.
constexpr unsigned numbered_column = 0xffff;
/// How many steps below a record's operands get probes.
constexpr unsigned probed_steps = 3;

bool is_real_call(const llvm::Instruction &instruction) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&instruction);
  return call && !call->isInlineAsm() && !llvm::isa<llvm::IntrinsicInst>(call);
}

/// All calls in a macro have one position, and selection turns some into other instructions.
bool stands_for(const MachineInstr &code, const llvm::Instruction &call) {
  const llvm::Value *callee = llvm::cast<llvm::CallBase>(call).getCalledOperand();
  return code.getDebugLoc() == call.getDebugLoc() &&
         llvm::none_of(code.explicit_operands(), [&](const MachineOperand &operand) {
           return operand.isGlobal() && llvm::isa<llvm::Function>(callee) &&
                  operand.getGlobal() != callee;
         });
}

bool is_empty(const MachineInstr &record) {
  return llvm::any_of(record.debug_operands(), [](const MachineOperand &operand) {
    return operand.isReg() && !operand.getReg();
  });
}

VariableInstance instance_of(const MachineInstr &record) {
  return {source_variable(record.getDebugVariable()), record.getDebugLoc()->getInlinedAt()};
}

} // namespace

void SelectionWatch::number(Record &record, unsigned calls_before, bool is_probe) {
  llvm::DebugLoc original = record.getDebugLoc();
  llvm::DILocation *position =
      llvm::DILocation::getDistinct(function.getContext(), numbered.size(), numbered_column,
                                    original.getScope(), original.getInlinedAt());
  record.setDebugLoc(position);
  numbered.push_back({&record, original, position, calls_before, is_probe});
}

void SelectionWatch::add_probes(FormulaId id, unsigned depth) {
  auto [entry, is_new] = probed_depths.try_emplace(id, depth);
  if (!is_new && entry->second <= depth)
    return;
  entry->second = depth;
  llvm::Value *value = formulas[id].value();
  auto *instruction = llvm::dyn_cast_or_null<llvm::Instruction>(value);
  std::optional<llvm::BasicBlock::iterator> place;
  if (instruction && !instruction->isTerminator() && !llvm::isa<llvm::AllocaInst>(instruction))
    place = instruction->getInsertionPointAfterDef();
  else if (llvm::isa_and_nonnull<llvm::Argument>(value))
    place = function.getEntryBlock().begin();

  if (is_new && place) {
    llvm::LLVMContext &context = function.getContext();
    auto *variable =
        llvm::DILocalVariable::get(context, function.getSubprogram(), "", nullptr, numbered.size(),
                                   nullptr, 0, llvm::DINode::FlagArtificial, 0, nullptr);
    auto *probe = new Record(llvm::ValueAsMetadata::get(value), variable,
                             llvm::DIExpression::get(context, {}),
                             llvm::DILocation::get(context, 0, 0, function.getSubprogram()));
    (*place)->getParent()->createMarker(&**place)->insertDbgRecord(probe, false);
    number(*probe, 0, true);
  }
  if (is_new && place)
    for (llvm::User *user : value->users())
      if (llvm::isa<llvm::ZExtInst, llvm::SExtInst>(user))
        if (FormulaId extension = formulas.of(user); extension != none)
          add_probes(extension, probed_steps);
  if (depth < probed_steps)
    for (FormulaId operand : formulas[id].operands)
      add_probes(operand, depth + formulas[id].is_copied);
}

SelectionWatch::SelectionWatch(llvm::Function &function)
    : function(function), formulas(function.getDataLayout(), Formulas::Addresses::computed) {
  std::vector<Record *> records = true_records(function);
  llvm::DenseSet<VariableInstance> in_memory;
  for (const Record *record : records)
    if (names_home(*record))
      in_memory.insert(instance_of(*record));

  const llvm::Instruction *passed = nullptr;
  unsigned calls = 0;
  for (Record *record : records) {
    if (in_memory.contains(instance_of(*record)))
      continue;
    if (!passed || passed->getParent() != record->getParent()) {
      passed = &record->getParent()->front();
      calls = 0;
    }
    for (; passed != record->getInstruction(); passed = passed->getNextNode())
      calls += is_real_call(*passed);
    number(*record, calls, false);
    if (FormulaId id = formulas.of(*record); id != none)
      add_probes(id, 0);
  }
}

class SelectionWatch::Corrector {
public:
  Corrector(SelectionWatch &watch, llvm::MachineFunction &code) : watch(watch), code(code) {
    for (llvm::MachineBasicBlock &block : code)
      for (MachineInstr &instruction : llvm::make_early_inc_range(block))
        read(instruction);
  }

  void run() {
    Corrections shadows(watch.function);
    llvm::DenseSet<VariableInstance> new_shadows;
    std::vector<std::pair<const Placed *, Description>> repairs;
    for (const Placed &each : placed) {
      Record &record = *watch.numbered[each.number].record;
      Description description = is_empty(*each.instruction)
                                    ? describe_by_probes(record, *each.instruction)
                                    : Description();
      if (description.operands.empty() && !is_early(each) &&
          !names_outdated_counter(*each.instruction))
        continue;
      repairs.emplace_back(&each, std::move(description));
      shadows.shadow(record);
      if (!is_shadow(record.getVariable()))
        new_shadows.insert(dwarfcov::instance_of(record));
    }
    add_twins(new_shadows);
    for (auto &[each, description] : repairs) {
      MachineInstr *twin = twins.lookup_or(each->instruction, each->instruction);
      if (!description.operands.empty())
        twin = replace(*twin, description);
      if (names_outdated_counter(*twin))
        use_next_counts(*twin);
      if (is_early(*each))
        move_after(*twin, *calls[each->block][watch.numbered[each->number].calls_before - 1],
                   each->number);
    }

    for (Numbered &each : watch.numbered) {
      if (each.is_probe)
        each.record->eraseFromParent();
      else
        each.record->setDebugLoc(each.original);
    }
    std::move(shadows).apply();
  }

private:
  /// What a record has become.
  struct Placed {
    MachineInstr *instruction;
    unsigned number;
    const llvm::BasicBlock *block;
    unsigned calls_before;
  };

  void read(MachineInstr &instruction) {
    const llvm::BasicBlock *block = instruction.getParent()->getBasicBlock();
    if (!code.useDebugInstrRef())
      order.try_emplace(&instruction, order.size());
    if (block && instruction.isCall()) {
      // A call that the back end has made stands for none of the IR's.
      auto next = std::find_if(unmatched.try_emplace(block, block->begin()).first->second,
                               block->end(), is_real_call);
      bool is_next = next != block->end() && stands_for(instruction, *next);
      unmatched[block] = std::next(next, is_next);
      if (is_next)
        calls[block].push_back(&instruction);
    }

    if (code.useDebugInstrRef() && code.getSubtarget().getTargetTriple().isX86() &&
        loaded_bits(instruction))
      if (const llvm::MachineMemOperand &access = *instruction.memoperands()[0];
          access.getValue() && access.getOffset() == 0)
        readers[{access.getValue(), block}] = &instruction;

    const llvm::DILocation *position = instruction.getDebugLoc();
    unsigned number =
        position && position->getColumn() == numbered_column ? position->getLine() : none;
    if (number >= watch.numbered.size() || watch.numbered[number].position != position)
      return;
    instruction.setDebugLoc(watch.numbered[number].original);
    if (!instruction.isDebugValueLike())
      return;
    if (watch.numbered[number].is_probe) {
      read_probe(instruction, *watch.numbered[number].record->getValue());
      instruction.eraseFromParent();
    } else {
      placed.push_back({&instruction, number, block, unsigned(calls[block].size())});
      numbers[&instruction] = number;
      // Selection takes an argument that is passed by value for the memory that it points to.
      const auto *argument = llvm::dyn_cast_or_null<llvm::Argument>(
          watch.numbered[number].record->hasArgList() ? nullptr
                                                      : watch.numbered[number].record->getValue());
      if (argument && argument->hasByValAttr() && is_shadow(instruction.getDebugVariable()) &&
          instruction.isDebugOffsetImm())
        instruction.getDebugOffset().ChangeToRegister(0, false);
    }
  }

  void read_probe(MachineInstr &probe, const llvm::Value &value) {
    std::optional expression =
        llvm::DIExpression::convertToNonVariadicExpression(probe.getDebugExpression());
    if (!expression || (*expression)->getNumElements() != 0 || probe.isIndirectDebugValue() ||
        probe.getNumDebugOperands() != 1)
      return;
    const MachineOperand &operand = probe.getDebugOperand(0);
    if (operand.isDbgInstrRef()) {
      operands.try_emplace(&value,
                           MachineOperand::CreateDbgInstrRef(operand.getInstrRefInstrIndex(),
                                                             operand.getInstrRefOpIndex()));
    } else if (!operand.isReg() || !operand.getReg()) {
      return;
    } else if (!code.useDebugInstrRef() && operand.getReg().isVirtual()) {
      operands.try_emplace(&value,
                           MachineOperand::CreateReg(operand.getReg(), false, false, false, false,
                                                     false, false, operand.getSubReg(), true));
    } else if (code.useDebugInstrRef() && operand.getReg().isPhysical() &&
               llvm::isa<llvm::Argument>(value)) {
      arguments[&value] = operand.getReg();
    }
  }

  /// A reference to an argument needs a record that gives its register a number.
  const MachineOperand &operand_for(const llvm::Value *value) {
    if (!operands.contains(value)) {
      unsigned number = code.getNewDebugInstrNum();
      llvm::BuildMI(code.front(), code.front().begin(), llvm::DebugLoc(),
                    opcode(llvm::TargetOpcode::DBG_PHI))
          .addReg(arguments.lookup(value), llvm::RegState::Debug)
          .addImm(number);
      operands.try_emplace(value, MachineOperand::CreateDbgInstrRef(number, 0));
    }
    return operands.at(value);
  }

  const llvm::MCInstrDesc &opcode(unsigned number) const {
    return code.getSubtarget().getInstrInfo()->get(number);
  }

  Description describe_by_probes(const Record &record, const MachineInstr &emptied) {
    FormulaId id = watch.formulas.of(record);
    if (id == none || emptied.getDebugExpression()->getFragmentInfo() !=
                          record.getExpression()->getFragmentInfo())
      return {};
    return describe(watch.formulas, id, [&](FormulaId part) -> llvm::Value * {
      llvm::Value *value = watch.formulas[part].value();
      if (operands.contains(value) || arguments.contains(value))
        return value;
      if (!llvm::isa_and_nonnull<llvm::Instruction>(value))
        return nullptr;
      if (llvm::Value *extension = extension_of(*value, record))
        return extension;
      return find_folded_load(*value) ? value : nullptr;
    });
  }

  /// Returns whether `value` is a load that some instruction does in passing, and gives it an
  /// operand.
  bool find_folded_load(const llvm::Value &value) {
    const auto *load = llvm::dyn_cast<llvm::LoadInst>(&value);
    const llvm::Value *pointer = load && load->isSimple() ? load->getPointerOperand() : nullptr;
    MachineInstr *reader = pointer ? readers.lookup({pointer, load->getParent()}) : nullptr;
    if (!reader || llvm::isa<llvm::Constant>(pointer) ||
        code.getDataLayout().getTypeSizeInBits(load->getType()) !=
            llvm::TypeSize::getFixed(loaded_bits(*reader)))
      return false;
    // Another read of the same place, which a copy of a block of memory is too, may be the one.
    if (llvm::any_of(pointer->users(), [&](const llvm::User *user) {
          const auto *other = llvm::cast<llvm::Instruction>(user);
          return other != load && other->getParent() == load->getParent() &&
                 other->mayReadFromMemory();
        }))
      return false;
    operands.try_emplace(
        load, MachineOperand::CreateDbgInstrRef(reader->getDebugInstrNum(), loaded_operand()));
    return true;
  }

  /// Selection makes one instruction of a load and its extension, whose low bits do as well. One in
  /// another block might not have run.
  llvm::Value *extension_of(llvm::Value &value, const Record &record) const {
    auto found = llvm::find_if(value.users(), [&](llvm::User *user) {
      const llvm::BasicBlock *block = llvm::cast<llvm::Instruction>(user)->getParent();
      return llvm::isa<llvm::ZExtInst, llvm::SExtInst>(user) && operands.contains(user) &&
             (block == llvm::cast<llvm::Instruction>(value).getParent() ||
              block == record.getParent());
    });
    return found == value.user_end() ? nullptr : *found;
  }

  /// The instruction that computes the next value of `operand`, if that is a loop's counter and
  /// `record` follows it in its block. The two values will share a register, which the record would
  /// go on naming.
  const MachineInstr *find_step(const MachineOperand &operand, const MachineInstr &record) {
    const llvm::MachineRegisterInfo &registers = code.getRegInfo();
    const MachineInstr *phi = operand.isReg() && operand.getReg().isVirtual()
                                  ? registers.getVRegDef(operand.getReg())
                                  : nullptr;
    if (!phi || !phi->isPHI() || operand.getSubReg())
      return nullptr;
    for (const MachineOperand &incoming : phi->all_uses()) {
      const MachineInstr *step = registers.getVRegDef(incoming.getReg());
      std::optional sum =
          step && step->getParent() == record.getParent() && !step->isPHI()
              ? code.getSubtarget().getInstrInfo()->isAddImmediate(*step, incoming.getReg())
              : std::nullopt;
      if (sum && sum->Reg == operand.getReg() && order.lookup(step) < order.lookup(&record))
        return step;
    }
    return nullptr;
  }

  bool names_outdated_counter(const MachineInstr &record) {
    return !record.isIndirectDebugValue() &&
           llvm::any_of(record.debug_operands(),
                        [&](const MachineOperand &operand) { return find_step(operand, record); });
  }

  /// Describes each such counter as its next value less the step.
  void use_next_counts(MachineInstr &record) {
    for (auto [index, operand] : llvm::enumerate(record.debug_operands())) {
      const MachineInstr *step = find_step(operand, record);
      if (!step)
        continue;
      operand.setReg(step->getOperand(0).getReg());
      Ops ops;
      llvm::DIExpression::appendOffset(
          ops, -code.getSubtarget().getInstrInfo()->isAddImmediate(*step, operand.getReg())->Imm);
      const llvm::DIExpression *expression = record.getDebugExpression();
      bool is_plain = llvm::all_of(expression->expr_ops(), [](Operator op) {
        return op.getOp() == DW_OP_LLVM_arg || op.getOp() == DW_OP_LLVM_fragment;
      });
      record.getDebugExpressionOp().setMetadata(
          llvm::DIExpression::appendOpsToArg(expression, ops, index, is_plain));
    }
  }

  bool is_early(const Placed &each) {
    const Numbered &source = watch.numbered[each.number];
    return each.block == source.record->getParent() && each.calls_before < source.calls_before &&
           source.calls_before <= calls[each.block].size();
  }

  void add_twins(const llvm::DenseSet<VariableInstance> &instances) {
    for (const Placed &each : placed) {
      if (!instances.contains(instance_of(*each.instruction)))
        continue;
      MachineInstr *twin = twins[each.instruction] = code.CloneMachineInstr(each.instruction);
      twin->getDebugVariableOp().setMetadata(shadow_of(each.instruction->getDebugVariable()));
      each.instruction->getParent()->insertAfter(each.instruction->getIterator(), twin);
      numbers[twin] = each.number;
      order[twin] = order.lookup(each.instruction);
    }
  }

  MachineInstr *replace(MachineInstr &emptied, Description description) {
    if (std::optional fragment = emptied.getDebugExpression()->getFragmentInfo())
      description.ops.append({DW_OP_LLVM_fragment, fragment->OffsetInBits, fragment->SizeInBits});
    llvm::SmallVector<MachineOperand, 4> found;
    for (const llvm::Value *value : description.operands)
      found.push_back(operand_for(value));
    MachineInstr *record =
        llvm::BuildMI(*emptied.getParent(), emptied.getIterator(), emptied.getDebugLoc(),
                      opcode(code.useDebugInstrRef() ? llvm::TargetOpcode::DBG_INSTR_REF
                                                     : llvm::TargetOpcode::DBG_VALUE_LIST),
                      false, found, emptied.getDebugVariable(),
                      llvm::DIExpression::get(watch.function.getContext(), description.ops));
    unsigned number = numbers[&emptied];
    numbers.erase(&emptied);
    numbers[record] = number;
    order[record] = order.lookup(&emptied);
    emptied.eraseFromParent();
    return record;
  }

  /// Puts `record` after `call`, and after its variable's earlier records up to the next call.
  void move_after(MachineInstr &record, MachineInstr &call, unsigned number) {
    // Some passes expect nothing between a call and the copies of its results.
    MachineInstr *last = &call;
    const llvm::TargetInstrInfo &instructions = *code.getSubtarget().getInstrInfo();
    for (MachineInstr *next = call.getNextNode();
         next && (next->isCopy() || next->getOpcode() == instructions.getCallFrameDestroyOpcode());
         next = next->getNextNode())
      last = next;
    for (MachineInstr *next = last->getNextNode(); next && !next->isCall();
         next = next->getNextNode())
      if (numbers.lookup_or(next, none) < number &&
          next->getDebugVariable() == record.getDebugVariable())
        last = next;
    if (!call.isTerminator())
      last->getParent()->insertAfter(last->getIterator(), record.removeFromParent());
  }

  SelectionWatch &watch;
  llvm::MachineFunction &code;
  std::vector<Placed> placed;
  llvm::DenseMap<const MachineInstr *, unsigned> numbers;
  llvm::DenseMap<const MachineInstr *, MachineInstr *> twins;
  /// Where records name registers, this numbers all instructions in their order.
  llvm::DenseMap<const MachineInstr *, unsigned> order;
  /// For each block of the IR, what its calls have become, and the first that has not been seen.
  llvm::DenseMap<const llvm::BasicBlock *, std::vector<MachineInstr *>> calls;
  llvm::DenseMap<const llvm::BasicBlock *, llvm::BasicBlock::const_iterator> unmatched;
  /// An instruction that reads through each pointer, in each block of the IR.
  llvm::DenseMap<std::pair<const llvm::Value *, const llvm::BasicBlock *>, MachineInstr *> readers;
  /// What the probes have found.
  llvm::DenseMap<const llvm::Value *, MachineOperand> operands;
  llvm::DenseMap<const llvm::Value *, llvm::Register> arguments;
};

void SelectionWatch::correct(llvm::MachineFunction &code) && { Corrector(*this, code).run(); }

} // namespace dwarfcov
