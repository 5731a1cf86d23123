// Finds, at each instruction, the cells that hold what s30 and s31 held on entry.
#include "passes/arch/amdgpu/return_address.h"

#include "passes/arch/amdgpu/registers.h"
#include "passes/machine/instructions.h"
#include "passes/machine/machine.h"

#include "llvm/IR/Function.h"
#include "llvm/Support/FormatVariadic.h"

namespace dwarfcov::amdgpu {
namespace {

using llvm::MachineInstr;

class ReturnAddressTracker {
public:
  explicit ReturnAddressTracker(const Machine &machine)
      : machine(machine), registers(machine.target.registers), cursor(machine),
        fixed(incoming_pair(registers)) {
    for (auto [half, reg] : llvm::zip(halves, parts_of(registers, fixed)))
      half = machine.cells.of_register(reg);
  }

  ReturnAddress run() {
    ReturnAddress result;
    for (auto [id, node] : llvm::enumerate(machine.graph.nodes)) {
      bool can_run = node.rank != none;
      if (can_run)
        cursor.enter(id);
      for (Step step : node.steps()) {
        MachineInstr &instruction = *machine.graph.instructions[step];
        if (instruction.isMetaInstruction())
          continue;
        Storage storage = can_run ? storage_during(step) : Storage();
        if (result.storages.empty() || result.storages.back().second != storage)
          result.storages.emplace_back(&instruction, storage);
        if (!can_run)
          continue;
        if (llvm::MCRegister pair = pair_returned_through(instruction))
          result.returns.push_back({&instruction, name_of_pair(pair), holds_address(pair)});
        cursor.advance(step);
      }
    }
    return result;
  }

private:
  llvm::MCRegister pair_returned_through(const MachineInstr &instruction) const {
    if (!instruction.isReturn())
      return {};
    if (instruction.isCall())
      return fixed;
    return opcode_name(instruction).starts_with("S_SETPC") ? instruction.getOperand(0).getReg()
                                                           : llvm::Register();
  }

  std::string name_of_pair(llvm::MCRegister pair) const {
    auto parts = parts_of(registers, pair);
    if (parts.empty())
      return llvm::StringRef(registers.getName(pair)).lower();
    unsigned low = numbered(registers, parts[0])->number;
    return llvm::formatv("s[{0}:{1}]", low, low + 1);
  }

  bool holds(Cell cell, Cell half) const {
    return cell != none && half != none && cursor[cell] == machine.numbering.at_entry(half);
  }

  bool holds_address(llvm::MCRegister pair) const {
    auto parts = parts_of(registers, pair);
    return parts.size() == 2 && holds(machine.cells.of_register(parts[0]), halves[0]) &&
           holds(machine.cells.of_register(parts[1]), halves[1]);
  }

  Storage storage_in(Cell low, Cell high) const {
    const CellInfo &first = machine.cells[low];
    const CellInfo &second = machine.cells[high];
    auto number = [&](const CellInfo &cell) {
      return numbered(registers, cell.members[0].reg)->number;
    };
    if (first.is_lane() && second.is_lane() && first.base == second.base &&
        first.offset + 1 == second.offset)
      return {Storage::Kind::lanes,
              llvm::formatv("v{0}[{1}:{2}]", number(first), first.offset, second.offset)};
    if (!first.is_lane() && !second.is_lane() && number(first) + 1 == number(second))
      return {low == halves[0] ? Storage::Kind::incoming_pair : Storage::Kind::other_pair,
              llvm::formatv("s[{0}:{1}]", number(first), number(second))};
    auto name = [&](const CellInfo &cell) -> std::string {
      if (cell.is_lane())
        return llvm::formatv("v{0}[{1}]", number(cell), cell.offset);
      return llvm::formatv("s{0}", number(cell));
    };
    return {first.is_lane() && second.is_lane() ? Storage::Kind::lanes : Storage::Kind::scattered,
            name(first) + ", " + name(second)};
  }

  /// An unwinder looks at a call while the callee runs, so a holder there has to outlast the call.
  llvm::SmallVector<Cell, 4> holders_during(Step step, Cell half) const {
    const MachineInstr &instruction = *machine.graph.instructions[step];
    llvm::ArrayRef<Effect> lost;
    if (instruction.isCall() && !instruction.isReturn())
      lost = machine.effects.of(step);
    llvm::SmallVector<Cell, 4> holders;
    cursor.for_each_holder(machine.numbering.at_entry(half).value, [&](Cell cell) {
      if (holds(cell, half) && std::ranges::find(lost, cell, &Effect::cell) == lost.end())
        holders.push_back(cell);
    });
    return holders;
  }

  Storage storage_during(Step step) const {
    // A register that no instruction mentions has no cell, and keeps its value.
    if (halves[0] == none || halves[1] == none)
      return halves[0] == halves[1] ? Storage{Storage::Kind::incoming_pair, name_of_pair(fixed)}
                                    : Storage();
    Storage best;
    for (Cell low : holders_during(step, halves[0]))
      for (Cell high : holders_during(step, halves[1]))
        if (Storage storage = storage_in(low, high); best.place.empty() || storage.kind < best.kind)
          best = storage;
    return best;
  }

  const Machine &machine;
  const llvm::TargetRegisterInfo &registers;
  Cursor cursor;
  const llvm::MCRegister fixed;
  /// The cells of s30 and s31.
  std::array<Cell, 2> halves{};
};

} // namespace

bool has_return_address(const llvm::MachineFunction &function) {
  return llvm::isCallableCC(function.getFunction().getCallingConv());
}

ReturnAddress follow_return_address(llvm::MachineFunction &function) {
  if (!has_return_address(function) || function.empty())
    return {};
  Target target(function.getSubtarget());
  FlowGraph graph(function);
  Cells cells(function, target);
  Machine machine(function, graph, cells, target);
  return ReturnAddressTracker(machine).run();
}

} // namespace dwarfcov::amdgpu
