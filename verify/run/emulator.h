// Runs a program that makes no system call inside our own process: in Unicorn, or in our MIPS
// interpreter. The executable must outlive the machine.
#pragma once

#include "verify/debugger/machine.h"

namespace dwarfcov::verify {

constexpr AddressRange emulated_stack = {0x7000'0000, 0x7010'0000};
constexpr uint64_t initial_stack_pointer = emulated_stack.end - 0x1000;

/// Requires a target whose row has the settings for Unicorn.
llvm::Expected<std::unique_ptr<Machine>> start_unicorn(const Executable &executable);

/// Whether this is a MIPS program of release 2 or older, with no extensions and with integer and
/// floating-point registers of the same width.
bool can_interpret_mips(const Executable &executable);
std::unique_ptr<Machine> start_mips_interpreter(const Executable &executable);

} // namespace dwarfcov::verify
