// What the symbols of a linked binary say about the addresses that its debug info mentions.
#pragma once

#include "metrics/model/ranges.h"

#include "llvm/Object/ObjectFile.h"

namespace dwarfcov::lint {

class LinkedSymbols {
public:
  explicit LinkedSymbols(const llvm::object::ObjectFile &file);

  /// Whether `address` is in the old copy of a function that BOLT has moved.
  bool is_dead_code(uint64_t address) const {
    return old_text.begin <= address && address < old_text.end &&
           !contains(live_in_old_text, {address, address + 1});
  }
  /// Whether `address` is in one of Go's routines that keep their caller's registers.
  bool keeps_registers(uint64_t address) const {
    return contains(register_keepers, {address, address + 1});
  }

private:
  Range old_text = {};
  RangeSet live_in_old_text, register_keepers;
};

} // namespace dwarfcov::lint
