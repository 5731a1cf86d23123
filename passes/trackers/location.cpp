// Builds the DWARF expression of a location, operand by operand.
#include "passes/trackers/location.h"

#include "llvm/CodeGen/TargetRegisterInfo.h"

namespace dwarfcov {

using namespace llvm::dwarf;

void Location::push_register(const Machine &machine, Cell cell, unsigned bits) {
  const CellInfo &info = machine.cells[cell];
  llvm::MCRegister reg = info.register_for(info.is_integer() ? info.bits : bits);
  cells.push_back(cell);
  // A record with an entry value has room for no other operand.
  if (is_entry_value) {
    ops.append({DW_OP_bregx, uint64_t(machine.target.registers.getDwarfRegNum(reg, false)), 0});
    return;
  }
  size_t index = llvm::find(registers, reg) - registers.begin();
  if (index == registers.size())
    registers.push_back(reg);
  ops.append({DW_OP_LLVM_arg, index});
}

void Location::push_entry_value(const Machine &machine, Cell cell, unsigned bits) {
  push_register(machine, cell, bits);
  cells.clear();
  is_entry_value = true;
}

void Location::push_address(const Machine &machine, Address address) {
  push_register(machine, address.base, machine.address_bits);
  add(address.offset);
}

bool Location::push_slot_address(const Machine &machine, const Cursor &cursor, Cell slot,
                                 unsigned bits) {
  std::optional<Address> address = cursor.reach_slot(slot);
  if (!address)
    return false;
  if (machine.is_big_endian)
    address->offset += (machine.cells[slot].bits - bits) / 8;
  push_address(machine, *address);
  cells.push_back(slot);
  return true;
}

bool Location::push_cell(const Machine &machine, const Cursor &cursor, Cell cell, unsigned bits) {
  if (!machine.cells[cell].is_slot()) {
    push_register(machine, cell, bits);
    return true;
  }
  bits = llvm::PowerOf2Ceil(std::max(bits, 8U));
  if (bits > machine.address_bits || !push_slot_address(machine, cursor, cell, bits))
    return false;
  load(machine, bits);
  return true;
}

void Location::load(const Machine &machine, unsigned bits) {
  if (bits == machine.address_bits)
    ops.push_back(DW_OP_deref);
  else
    ops.append({DW_OP_deref_size, bits / 8});
}

bool Location::place_in(const Machine &machine, const Cursor &cursor, Cell cell, unsigned bits) {
  if (!machine.cells[cell].is_slot()) {
    push_register(machine, cell, bits);
    return true;
  }
  is_memory = true;
  return push_slot_address(machine, cursor, cell, llvm::alignTo(bits, 8));
}

bool Location::ends_in_load_of(unsigned bits) const {
  bool result = false;
  for (Operator op : operators(ops))
    result = op.getOp() == DW_OP_deref_size && op.getArg(0) * 8 == bits;
  return result;
}

void Location::add(int64_t offset) { llvm::DIExpression::appendOffset(ops, offset); }

void Location::extend(const Machine &machine, unsigned bits, Upper upper) {
  if (bits >= machine.address_bits)
    return;
  uint64_t spare = machine.address_bits - bits;
  if (upper == Upper::zero)
    ops.append({DW_OP_constu, llvm::maskTrailingOnes<uint64_t>(bits), DW_OP_and});
  else if (upper == Upper::sign)
    ops.append({DW_OP_constu, spare, DW_OP_shl, DW_OP_constu, spare, DW_OP_shra});
}

bool Location::fill_in(const Machine &machine, const Cursor &cursor, const Form &form,
                       llvm::function_ref<bool(unsigned)> push_operand) {
  is_memory = form.is_memory;
  literal = form.literal;
  for (Operator op : operators(form.ops)) {
    if (op.getOp() != DW_OP_LLVM_arg) {
      op.appendToVector(ops);
      continue;
    }
    const Form::Operand &operand = form.operands[op.getArg(0)];
    if (operand.frame_base == none) {
      if (!push_operand(op.getArg(0)))
        return false;
    } else if (auto address = cursor.reach({operand.frame_base, operand.frame_offset}, false)) {
      push_address(machine, *address);
    } else {
      return false;
    }
  }
  return true;
}

} // namespace dwarfcov
