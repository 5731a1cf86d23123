// The table of architectures whose programs verify can run, all of them little-endian.
//
// A row holds all that verify needs of an architecture beyond its calling convention, which is in
// metrics/abi/. So a new architecture takes one new row. Registers go by their DWARF numbers.
#pragma once

#include "metrics/abi/abi.h"

#include "llvm/BinaryFormat/ELF.h"
#include "llvm/Support/Error.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov::verify {

/// Maps DWARF register numbers to those of another tool. The pairs are sorted, and each starts a
/// run in which both numbers count up: {{0, 0}, {64, 34}} maps 5 to 5 and 65 to 35.
using RegisterMap = std::vector<std::pair<unsigned, int>>;

int map_register(const RegisterMap &map, unsigned reg);

struct Target {
  struct Qemu {
    std::string program;
    /// The gdb stub's number for the program counter. The registers up to it come in one reply.
    unsigned pc_number;
    RegisterMap registers;
  };
  struct Unicorn {
    int arch;
    int mode;
    std::optional<int> cpu_model;
    RegisterMap registers;
    /// The control registers that enable floating point, by Unicorn's numbers, with their values.
    std::vector<std::pair<int, uint64_t>> initial_registers = {};
  };
  /// Registers that are the halves of wider ones, as ARM's s0 and s1 are of d0.
  struct RegisterHalves {
    unsigned first = 0;
    unsigned count = 0;
    unsigned first_whole = 0;
  };

  std::string name;
  /// The triple as Debian spells it. Its cross packages put the C library in /usr/TRIPLE.
  llvm::Triple triple;
  /// The bits of a code address that select an instruction set, such as Thumb.
  uint64_t mode_bits = 0;
  RegisterHalves halves;
  /// The architecture in the names of Debian's cross packages.
  std::string debian_name;
  Qemu qemu;
  /// This is empty if Unicorn cannot run the target's programs.
  std::optional<Unicorn> unicorn;
  /// A macro that compilers predefine for this target, and for none in a later row.
  std::string macro;
  /// The functions `bare_start` and `scrub`, written as generated/runtime.cpp explains.
  std::string runtime_assembly;

  // The rest follows from the triple.
  const Abi &abi = find_abi(llvm::Triple::getArchTypeName(triple.getArch()));
  uint16_t elf_machine = llvm::ELF::convertTripleArchTypeToEMachine(triple.getArch());
  unsigned address_bytes = triple.getArchPointerBitWidth() / 8;

  uint64_t code_address(uint64_t address) const { return address & ~mode_bits; }
};

const std::vector<Target> &all_targets();

/// These return null if verify cannot run such programs.
const Target *find_target(uint16_t elf_machine, unsigned address_bytes);
const Target *find_target(const llvm::Triple &triple);

/// Returns the error for a target that is not in the table. `programs` is such as "programs for X".
llvm::Error cannot_run(const llvm::Twine &programs);

} // namespace dwarfcov::verify
