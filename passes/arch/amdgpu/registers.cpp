// Recognizes AMDGPU's registers by name, since the target's own headers are not installed.
#include "passes/arch/amdgpu/registers.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/CodeGen/TargetSubtargetInfo.h"

namespace dwarfcov::amdgpu {

std::optional<NumberedRegister> numbered(const llvm::TargetRegisterInfo &registers,
                                         llvm::MCRegister reg) {
  llvm::StringRef name = registers.getName(reg);
  unsigned number = 0;
  if (!name.substr(1).starts_with("GPR") || name.substr(4).getAsInteger(10, number))
    return std::nullopt;
  return NumberedRegister{.bank = Bank(llvm::toLower(name[0])), .number = number};
}

llvm::SmallVector<llvm::MCRegister, 4> parts_of(const llvm::TargetRegisterInfo &registers,
                                                llvm::MCRegister reg) {
  llvm::SmallVector<llvm::MCRegister, 4> parts;
  for (llvm::MCRegister part : registers.subregs_inclusive(reg))
    if (numbered(registers, part))
      parts.push_back(part);
  std::ranges::sort(parts, {},
                    [&](llvm::MCRegister part) { return numbered(registers, part)->number; });
  return parts;
}

bool is_in_bank(const llvm::TargetRegisterInfo &registers, llvm::MCRegister reg, Bank bank) {
  auto parts = parts_of(registers, reg);
  return !parts.empty() && numbered(registers, parts[0])->bank == bank;
}

const llvm::TargetRegisterClass &register_class(const llvm::TargetRegisterInfo &registers,
                                                const char *name) {
  return **llvm::find_if(registers.regclasses(), [&](const llvm::TargetRegisterClass *candidate) {
    return llvm::StringRef(registers.getRegClassName(candidate)) == name;
  });
}

llvm::MCRegister incoming_pair(const llvm::TargetRegisterInfo &registers) {
  return register_class(registers, "SGPR_64").getRegister(30 / 2);
}

unsigned lanes_per_wave(const llvm::MachineFunction &function) {
  return function.getSubtarget().checkFeatures("+wavefrontsize32") ? 32 : 64;
}

} // namespace dwarfcov::amdgpu
