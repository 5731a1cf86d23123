// AMDGPU's registers. A scalar register holds 32 bits for a whole wave of 32 or 64 threads; a
// vector register holds 32 bits for each thread, in that thread's lane. Anything wider is a tuple
// of them.
#pragma once

#include "llvm/CodeGen/MachineFunction.h"
#include "llvm/CodeGen/TargetRegisterInfo.h"

namespace dwarfcov::amdgpu {

constexpr unsigned register_bits = 32;

/// Each bank's value is the letter that the assembler uses for it.
enum class Bank : char { scalar = 's', vector = 'v', accumulator = 'a' };

struct NumberedRegister {
  Bank bank;
  unsigned number;
};

/// Returns nothing for a tuple, a half, or a special register such as `vcc`.
std::optional<NumberedRegister> numbered(const llvm::TargetRegisterInfo &registers,
                                         llvm::MCRegister reg);

/// The numbered registers that make up `reg`, lowest first.
llvm::SmallVector<llvm::MCRegister, 4> parts_of(const llvm::TargetRegisterInfo &registers,
                                                llvm::MCRegister reg);

bool is_in_bank(const llvm::TargetRegisterInfo &registers, llvm::MCRegister reg, Bank bank);

/// The class with a name such as "SGPR_64". Its members are in rising order.
const llvm::TargetRegisterClass &register_class(const llvm::TargetRegisterInfo &registers,
                                                const char *name);

/// The pair s[30:31], in which a function is given its return address.
llvm::MCRegister incoming_pair(const llvm::TargetRegisterInfo &registers);

unsigned lanes_per_wave(const llvm::MachineFunction &function);

} // namespace dwarfcov::amdgpu
