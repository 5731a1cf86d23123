// AMDGPU's registers. A scalar register holds 32 bits for a whole wave of 32 or 64 threads; a
// vector register holds 32 bits for each thread, in that thread's lane. Anything wider is a tuple
// of them.
#pragma once

#include "llvm/ADT/SmallVector.h"
#include "llvm/MC/MCRegister.h"

#include <optional>

namespace llvm {
class MachineFunction;
class TargetRegisterClass;
class TargetRegisterInfo;
} // namespace llvm

namespace dwarfcov::amdgpu {

constexpr unsigned register_bits = 32;

/// Each is the letter that the assembler uses.
enum class Bank : char { scalar = 's', vector = 'v', accumulator = 'a' };

struct Numbered {
  Bank bank;
  unsigned number;
};

/// Nothing for a tuple, a half, or a special register such as `vcc`.
std::optional<Numbered> numbered(const llvm::TargetRegisterInfo &registers, llvm::MCRegister reg);

/// The numbered registers that make up `reg`, lowest first.
llvm::SmallVector<llvm::MCRegister, 4> parts_of(const llvm::TargetRegisterInfo &registers,
                                                llvm::MCRegister reg);

bool is_in_bank(const llvm::TargetRegisterInfo &registers, llvm::MCRegister reg, Bank bank);

/// `name` is such as "SGPR_64", and the members are in rising order.
const llvm::TargetRegisterClass &register_class(const llvm::TargetRegisterInfo &registers,
                                                const char *name);

/// s[30:31], in which a function is given its return address.
llvm::MCRegister fixed_pair(const llvm::TargetRegisterInfo &registers);

unsigned lanes_per_wave(const llvm::MachineFunction &function);

} // namespace dwarfcov::amdgpu
