// Describes each function's registers and return address in a section of the object.
//
// Only the assembler knows addresses, so we put labels in the code and let it subtract them. The
// section is an AmdgpuReport of proto/dwarfcov/v1/amdgpu.proto in wire format. It is not loaded and
// has no relocations, and joining two such sections gives another.
#pragma once

namespace llvm {
class AsmPrinter;
class MachineFunction;
} // namespace llvm

namespace dwarfcov {
class Target;
} // namespace dwarfcov

namespace dwarfcov::amdgpu {

/// Call this on the final code, before `printer` prints it.
void write_report(llvm::MachineFunction &function, Target &target, llvm::AsmPrinter &printer);

} // namespace dwarfcov::amdgpu
