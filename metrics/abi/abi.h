// The registers and the usual calling convention of each architecture, as its psABI defines them.
// The metrics, `lint` and `verify` all read this one table. Registers go by their DWARF numbers.
//
//   const Abi &abi = find_abi("x86_64");
//   abi.register_name(3)       ->  "rbx"
//   abi.preserved.contains(3)  ->  true
#pragma once

#include "llvm/ADT/StringRef.h"

#include <bitset>
#include <optional>
#include <string>
#include <vector>

namespace dwarfcov {

class RegisterSet {
public:
  /// The registers from `first` to `last`, inclusive.
  struct Span {
    unsigned first = 0;
    unsigned last = first;
    /// If this is set, runs of so many registers are in the set and out of it by turns.
    unsigned alternating_run = 0;
  };

  RegisterSet(std::initializer_list<Span> spans = {});

  bool contains(uint64_t number) const { return number < bits.size() && bits[number]; }
  bool empty() const { return bits.none(); }

private:
  std::bitset<1792> bits;
};

/// Registers of one size with consecutive numbers.
struct RegisterBank {
  unsigned first = 0;
  unsigned count = 0;
  unsigned size_bytes = 0;
  /// Either a name for each register, separated by spaces, or a prefix for the register's index.
  llvm::StringRef names;
  /// The index in the name of the first register.
  unsigned first_index = 0;
};

struct Convention {
  unsigned code = 0;
  RegisterSet preserved;
};

/// Says of a location which calls it outlasts. It has one bit for each convention, and one that is
/// set if no result is returned in its registers.
using Survival = uint8_t;
constexpr Survival usual_convention = 1;
constexpr Survival apart_from_results = 0x80;
constexpr Survival all_calls = 0xff;

struct Abi {
  /// The prefixes of the architectures, as triples spell them, that this row serves.
  std::vector<llvm::StringRef> architectures;
  bool is_windows_only = false;
  std::vector<RegisterBank> banks = {};
  unsigned stack_pointer = 0;
  /// Where a call leaves the return address. Without such a register it is on top of the stack.
  std::optional<unsigned> link_register = {};
  /// The one that takes its place in calls of code that the compiler has outlined.
  std::optional<unsigned> outlined_link_register = {};
  /// The registers whose values a debugger can rely on in a caller's frame: the callee-saved ones,
  /// the stack, global and thread pointers, a zero register and the return address column.
  RegisterSet preserved = {};
  /// The other conventions that a callee's DW_AT_calling_convention can name. There are at most
  /// six.
  std::vector<Convention> conventions = {};
  /// The registers in which a call may return its result. `lint` decodes the machine code only of
  /// architectures that list them.
  RegisterSet results = {};
  /// A second set of numbers, each `alias_distance` above the register that it stands for.
  RegisterSet::Span aliases = {};
  unsigned alias_distance = 0;

  /// find_abi works this out from the rest, for the low numbers.
  std::vector<Survival> survivals = {};

  bool is_known() const { return !architectures.empty(); }

  Survival survival_of(uint64_t number) const {
    return number < survivals.size()                   ? survivals[number]
           : preserved.contains(number) || !is_known() ? all_calls
                                                       : 0;
  }
  /// The bits of Survival that a location needs to outlast a call of this convention.
  Survival needed_to_survive(unsigned convention, bool has_result) const;

  uint64_t resolve_alias(uint64_t number) const {
    return aliases.first <= number && number <= aliases.last ? number - alias_distance : number;
  }

  /// Returns null if the register is in no bank.
  const RegisterBank *bank_of(uint64_t number) const;
  std::string register_name(uint64_t number) const;
};

/// `architecture` is spelled as in a triple. If the table lacks it, the result is not `is_known()`.
const Abi &find_abi(llvm::StringRef architecture, bool is_windows = false);

} // namespace dwarfcov
