// One walk in order of rank. A copy enters a node if every edge brings it, and a loop if nothing
// there may write to its place.
#include "passes/machine/memory.h"

#include "passes/machine/folded_loads.h"
#include "passes/machine/instructions.h"

#include "llvm/Analysis/AliasAnalysis.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TypeBasedAliasAnalysis.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Target/TargetMachine.h"

namespace dwarfcov {
namespace {

using llvm::MachineInstr;

/// These keep the time linear in the code.
constexpr size_t most_live_copies = 96;
constexpr size_t most_writes_in_loop = 256;

/// What an instruction reads or writes.
struct Access {
  /// What the IR computed the address from.
  const llvm::Value *object = nullptr;
  std::optional<Term> address = {};
  uint64_t bytes = 0;
  /// The type by which the source accessed it, unless the build has -fno-strict-aliasing.
  llvm::MDNode *type = nullptr;
  /// A call of malloc or free leaves all of the caller's stack objects alone. A program may replace
  /// operator delete, which we only trust with the places that hold its arguments.
  bool spares_stack = false;
  llvm::SmallVector<Term, 0> spared_values = {};
};

/// Asks the compiler's own rules whether accesses of two types can meet.
class TypeRules {
public:
  explicit TypeRules(const llvm::Triple &triple) : library(triple) {}

  bool may_alias(llvm::MDNode *one, llvm::MDNode *other) {
    auto [entry, is_new] = answers.try_emplace({one, other});
    if (is_new) {
      llvm::MemoryLocation first, second;
      first.AATags.TBAA = one;
      second.AATags.TBAA = other;
      entry->second = rules.alias(first, second, query, nullptr) != llvm::AliasResult::NoAlias;
    }
    return entry->second;
  }

private:
  llvm::TargetLibraryInfoImpl library;
  llvm::TargetLibraryInfo functions{library};
  llvm::AAResults results{functions};
  llvm::SimpleAAQueryInfo query{results};
  llvm::TypeBasedAAResult rules{/*UsingTypeSanitizer=*/false};
  llvm::DenseMap<std::pair<llvm::MDNode *, llvm::MDNode *>, bool> answers;
};

/// A caller cannot pass a pointer to what the function has yet to allocate.
bool are_apart(const llvm::Value &one, const llvm::Value &other) {
  auto is_object = llvm::IsaPred<llvm::AllocaInst, llvm::GlobalVariable>;
  auto is_newer = [](const llvm::Value &object, const llvm::Value &argument) {
    return llvm::isa<llvm::AllocaInst>(object) && llvm::isa<llvm::Argument>(argument);
  };
  return (&one != &other && is_object(&one) && is_object(&other)) || is_newer(one, other) ||
         is_newer(other, one);
}

/// The function that the instruction calls by its name, if it does nothing else.
const llvm::Function *callee_of(const MachineInstr &call) {
  if (!call.isCall() || call.isReturn() || call.isBundled())
    return nullptr;
  const llvm::MachineOperand *target =
      llvm::find_if(call.explicit_operands(), std::mem_fn(&llvm::MachineOperand::isGlobal));
  return target == call.explicit_operands().end()
             ? nullptr
             : llvm::dyn_cast<llvm::Function>(target->getGlobal());
}

bool is_operator_delete(const llvm::Function &function) {
  return llvm::is_contained<llvm::StringRef>({"_ZdlPv", "_ZdaPv", "_ZdlPvm", "_ZdaPvm"},
                                             function.getName());
}

class CopyFinder {
public:
  explicit CopyFinder(Machine &machine)
      : machine(machine), graph(machine.graph), at_end(graph.nodes.size()) {
    Cursor cursor(machine);
    for (NodeId node : graph.order) {
      cursor.enter(node);
      for (Step step : graph.nodes[node].steps()) {
        read(step, cursor);
        cursor.advance(step);
      }
    }
  }

  MemoryCopies run() && {
    if (!copies.empty())
      for (NodeId node : graph.order)
        walk(node);
    MemoryCopies result;
    for (MemoryCopy &copy : llvm::make_first_range(copies)) {
      llvm::sort(copy.ranges);
      result[machine.values.core(copy.term)].push_back(std::move(copy));
    }
    return result;
  }

private:
  /// The numbers of copies, in order.
  using Live = llvm::SmallVector<unsigned, 0>;

  std::optional<Term> address_of(const MachineInstr &instruction, const Cursor &cursor) const {
    std::optional<MemoryOperand> operand = machine.target.architecture->memory_operand(instruction);
    auto content = [&](llvm::Register reg) -> std::optional<Term> {
      if (!reg)
        return Term();
      Cell cell = machine.cells.of_register(reg);
      if (cell == none || machine.target.shape(reg).bits != machine.address_bits)
        return std::nullopt;
      return cursor[cell];
    };
    std::optional<Term> base = operand ? content(operand->base) : std::nullopt;
    std::optional<Term> index = operand ? content(operand->index) : std::nullopt;
    if (!base || !index)
      return std::nullopt;
    return machine.values.sum(*base + operand->offset, *index, operand->scale,
                              machine.address_bits);
  }

  bool releases_stack(Step step, const Cursor &cursor) const {
    Cell cell = machine.cells.stack_pointer;
    return llvm::any_of(machine.effects.indices(step, step + 1), [&](unsigned index) {
      Term now = machine.numbering.after_effect(index);
      return machine.effects.all[index].cell == cell &&
             (now.value != cursor[cell].value || int64_t(now.offset - cursor[cell].offset) > 0);
    });
  }

  Access access_of_call(const MachineInstr &call, const llvm::Function &callee,
                        const Cursor &cursor) const {
    Access access = {.spares_stack = callee.hasFnAttribute(llvm::Attribute::AllocKind) &&
                                     callee.onlyAccessesInaccessibleMemOrArgMem()};
    if (is_operator_delete(callee))
      for (const llvm::MachineOperand &argument : call.all_uses())
        if (Cell cell = machine.cells.of_register(argument.getReg());
            cell != none && cell != machine.cells.stack_pointer)
          access.spared_values.push_back(cursor[cell]);
    return access;
  }

  void read(Step step, const Cursor &cursor) {
    const MachineInstr &instruction = *graph.instructions[step];
    if (instruction.isMetaInstruction())
      return;
    const Semantics *row = machine.target.semantics(instruction.getOpcode());
    const llvm::MachineMemOperand *memory =
        instruction.hasOneMemOperand() && !instruction.isBundled() ? instruction.memoperands()[0]
                                                                   : nullptr;
    bool is_plain = memory && !memory->isVolatile() && !memory->isAtomic();
    bool stores = instruction.mayStore() && !(row && row->operation == Operation::push);
    if (const llvm::Function *callee = callee_of(instruction)) {
      if (!callee->onlyReadsMemory())
        writes[step] = access_of_call(instruction, *callee, cursor);
      return;
    }
    if (instruction.isCall() || instruction.isInlineAsm() || (stores && !is_plain) ||
        instruction.hasUnmodeledSideEffects() || releases_stack(step, cursor)) {
      writes.try_emplace(step);
      return;
    }
    if (!is_plain)
      return;
    if (std::optional<int> index = frame_index_of(*memory);
        index && machine.cells.of_frame_index(*index) != none)
      return;

    Access access = {.type = memory->getAAInfo().TBAA};
    if (const llvm::Value *pointer = memory->getValue())
      access.object = llvm::getUnderlyingObject(pointer);
    bool is_move = row && (row->operation == Operation::load || row->operation == Operation::store);
    // Only an instruction with a number can have a reference.
    unsigned folded_bits =
        !is_move && instruction.peekDebugInstrNum() ? loaded_bits(instruction) : 0;
    std::optional<Term> address =
        is_move || folded_bits ? address_of(instruction, cursor) : std::nullopt;
    if (address) {
      access.bytes = (!is_move ? folded_bits : row->source_bits ? row->source_bits : row->bits) / 8;
      access.address = address;
    }
    if (stores)
      writes[step] = access;
    // The place of a call's argument has no pointer in the IR, and neither has a constant pool.
    if (!address || !memory->getValue() || memory->getAddrSpace() != 0 ||
        (is_move ? row->bits : folded_bits) > machine.address_bits)
      return;
    if (is_move)
      add_move(step, *row, access, cursor);
    else
      add_copy(step, loaded_at(machine.values, step), folded_bits, access);
  }

  void add_move(Step step, const Semantics &row, const Access &access, const Cursor &cursor) {
    bool is_load = row.operation == Operation::load;
    const llvm::MachineOperand &data = graph.instructions[step]->getOperand(
        is_load ? 0 : machine.target.architecture->stored_operand);
    Cell cell = data.isReg() ? machine.cells.of_register(data.getReg()) : none;
    if (cell == none || (row.source_bits && row.source_upper != Upper::sign))
      return;
    Term term = cursor[cell];
    for (unsigned index : machine.effects.indices(step, step + 1))
      if (is_load && machine.effects.all[index].cell == cell)
        term = machine.numbering.after_effect(index);
    if (term = machine.values.narrow(term, row.bits); !term.is_constant())
      add_copy(step, term, row.bits, access);
  }

  void add_copy(Step step, Term term, unsigned bits, const Access &access) {
    copy_at[step] = copies.size();
    copies.emplace_back(MemoryCopy{*access.address, term, bits, unsigned(8 * access.bytes)},
                        access);
  }

  bool may_overlap(unsigned number, const Access &write) {
    const Access &copy = copies[number].second;
    if (write.spares_stack || llvm::is_contained(write.spared_values, copies[number].first.term))
      return !llvm::isa_and_nonnull<llvm::AllocaInst>(copy.object);
    if (copy.address && write.address && copy.address->value == write.address->value) {
      auto distance = int32_t(write.address->offset - copy.address->offset);
      return distance < int64_t(copy.bytes) && -int64_t(distance) < int64_t(write.bytes);
    }
    if (copy.object && write.object && are_apart(*copy.object, *write.object))
      return false;
    if (!copy.type || !write.type || copy.type == write.type)
      return true;
    if (!types)
      types.emplace(machine.function.getTarget().getTargetTriple());
    return types->may_alias(copy.type, write.type);
  }

  Live arriving(const Node &node) {
    Live live;
    if (!node.predecessors.empty())
      live = at_end[node.predecessors[0]];
    for (NodeId from : node.predecessors)
      if (graph.nodes[from].rank < node.rank)
        llvm::erase_if(live,
                       [&](unsigned copy) { return !llvm::binary_search(at_end[from], copy); });
    if (node.loop == none)
      return live;
    if (graph.loops[node.loop].has_side_entry)
      return {};
    size_t count = 0;
    for (NodeId member : graph.loops[node.loop].nodes) {
      for (Step step : graph.nodes[member].steps()) {
        auto write = writes.find(step);
        if (write == writes.end())
          continue;
        if (live.empty() || ++count > most_writes_in_loop)
          return {};
        llvm::erase_if(live, [&](unsigned copy) { return may_overlap(copy, write->second); });
      }
    }
    return live;
  }

  void walk(NodeId id) {
    const Node &node = graph.nodes[id];
    Live &live = at_end[id] = arriving(node);
    auto begin = [&](unsigned number, Step step) {
      copies[number].first.ranges.emplace_back(step, node.end);
      copies[number].first.last_rank = node.rank;
    };
    for (unsigned number : live)
      begin(number, node.begin);
    for (Step step : node.steps()) {
      if (auto write = writes.find(step); write != writes.end())
        llvm::erase_if(live, [&](unsigned number) {
          bool ends = may_overlap(number, write->second);
          if (ends)
            copies[number].first.ranges.back().second = step;
          return ends;
        });
      auto made = copy_at.find(step);
      if (made == copy_at.end())
        continue;
      if (live.size() == most_live_copies) {
        copies[live.front()].first.ranges.back().second = step;
        live.erase(live.begin());
      }
      live.push_back(made->second);
      begin(made->second, step + 1);
    }
    // The step after this node's last belongs to another, which may have other predecessors.
    for (unsigned number : live) {
      auto &ranges = copies[number].first.ranges;
      if (ranges.back().first == node.end)
        ranges.pop_back();
      else
        --ranges.back().second;
    }
  }

  Machine &machine;
  const FlowGraph &graph;
  std::vector<std::pair<MemoryCopy, Access>> copies;
  llvm::DenseMap<Step, unsigned> copy_at;
  /// An access of which nothing is known may write anywhere.
  llvm::DenseMap<Step, Access> writes;
  std::vector<Live> at_end;
  std::optional<TypeRules> types;
};

} // namespace

Step MemoryCopy::end_of_range(Step step) const {
  const auto *range = std::ranges::lower_bound(ranges, step, {}, &std::pair<Step, Step>::second);
  return range != ranges.end() && range->first <= step ? range->second : none;
}

MemoryCopies find_memory_copies(Machine &machine) { return CopyFinder(machine).run(); }

} // namespace dwarfcov
