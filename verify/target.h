// What we must know of a processor and its ABI to read a program's variables. Registers go by their
// DWARF numbers, and every target is little-endian.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace llvm {
class Triple;
}

namespace dwarfcov::verify {

enum class Arch { x86_64, x86, aarch64, arm, riscv64, mips64, mips };

/// Registers with consecutive DWARF numbers.
struct RegisterBank {
  unsigned first;
  unsigned count;
  unsigned size_bytes;
  /// One name for each register, separated by spaces, or a prefix for its index.
  std::string_view names;
};

struct RegisterSpan {
  unsigned first;
  unsigned last;
};

struct Target {
  Arch arch;
  std::string_view name;
  uint16_t elf_machine;
  unsigned address_bytes;
  unsigned stack_pointer;
  /// Where a call leaves the return address. Without one it is on top of the stack.
  std::optional<unsigned> link_register;
  std::vector<RegisterBank> banks;
  /// The registers that a call preserves.
  std::vector<RegisterSpan> preserved;
  std::string_view qemu;
  /// Where Debian's cross packages put the C library.
  std::string_view library_root;
  /// As in the names of those packages.
  std::string_view debian_name;

  const RegisterBank *bank_of(unsigned reg) const;
  std::string register_name(unsigned reg) const;
  bool survives_call(unsigned reg) const;
  bool is_mips() const { return arch == Arch::mips64 || arch == Arch::mips; }
  /// Drops the bit with which an ARM address selects Thumb.
  uint64_t code_address(uint64_t address) const {
    return arch == Arch::arm ? address & ~uint64_t{1} : address;
  }
};

/// Null if we cannot run such programs.
const Target *find_target(uint16_t elf_machine, unsigned address_bytes);
const Target *find_target(const llvm::Triple &triple);

constexpr const char *runnable_targets =
    "little-endian Linux on x86-64, x86, AArch64, ARM, RISC-V 64, MIPS64 and MIPS";

} // namespace dwarfcov::verify
