// Builds the analyses of a function's machine code, and replays their results for a cursor.
#include "passes/machine/machine.h"

namespace dwarfcov {

Machine::Machine(llvm::MachineFunction &function, const FlowGraph &graph, Cells &cells,
                 Target &target)
    : function(function), graph(graph), cells(cells), target(target),
      effects(function, graph, cells, target), values(target.word_bits),
      numbering(graph, cells, effects, values),
      address_bits(function.getDataLayout().getPointerSizeInBits()),
      is_big_endian(function.getDataLayout().isBigEndian()),
      red_zone_bytes(target.architecture->red_zone_bytes(function)) {
  for (Cell cell : llvm::seq(cells.size()))
    if (cells[cell].kind == CellInfo::Kind::other_register &&
        target.architecture->is_misread_in_callers(
            function, target.registers.getDwarfRegNum(cells[cell].members.back().reg, false)))
      misread_in_calls.push_back(cell);
}

llvm::SmallVector<Cell, 64> Machine::cells_lost_in_call(Step step) const {
  if (graph.instructions[step]->isReturn())
    return llvm::to_vector<64>(llvm::seq(cells.size()));
  llvm::SmallVector<Cell, 64> lost(misread_in_calls.begin(), misread_in_calls.end());
  for (const Effect &effect : effects.of(step))
    if (bool keeps_low_part = effect.left.cell == effect.cell;
        effect.in_delay_slot || !keeps_low_part)
      lost.push_back(effect.cell);
  return lost;
}

void Cursor::set(Cell cell, Term term) {
  contents[cell] = term;
  --holder_counts[cores[cell]];
  bool is_real = machine.cells[cell].kind != CellInfo::Kind::reference;
  cores[cell] = is_real ? machine.values.core(term) : 0;
  ++holder_counts[cores[cell]];
}

void Cursor::enter(NodeId node) {
  if (holder_counts.empty()) {
    holder_counts.resize(machine.values.size());
    holder_counts[0] = contents.size();
  }
  llvm::ArrayRef<NodeId> predecessors = machine.graph.nodes[node].predecessors;
  for (Cell cell : llvm::seq(machine.cells.size())) {
    Term term = predecessors.empty() ? machine.numbering.at_entry(cell)
                                     : machine.numbering.at_end(predecessors[0], cell);
    if (term != contents[cell])
      set(cell, term);
  }
  for (const Numbering::Phi &phi : machine.numbering.phis(node))
    set(phi.cell, machine.numbering.at_start(phi));
}

void Cursor::advance(Step step) {
  for (unsigned index : machine.effects.indices(step, step + 1))
    set(machine.effects.all[index].cell, machine.numbering.after_effect(index));
}

void Cursor::for_each_holder(Value core, llvm::function_ref<void(Cell)> visit) const {
  if (!is_held(core))
    return;
  for (Cell cell = 0, remaining = holder_counts[core]; remaining > 0; ++cell) {
    if (cores[cell] != core)
      continue;
    --remaining;
    if (machine.cells[cell].kind != CellInfo::Kind::reference)
      visit(cell);
  }
}

std::optional<Address> Cursor::reach(Address in_body, bool is_slot) const {
  Term body = machine.numbering.in_body(in_body.base);
  if (contents[in_body.base] == body)
    return in_body;
  Cell stack_pointer = machine.cells.stack_pointer;
  if (stack_pointer == none || contents[stack_pointer].value != body.value)
    return std::nullopt;
  int64_t offset = body.offset + in_body.offset - contents[stack_pointer].offset;
  if (offset < (is_slot ? -int64_t(machine.red_zone_bytes) : 0))
    return std::nullopt;
  return Address{stack_pointer, offset};
}

} // namespace dwarfcov
