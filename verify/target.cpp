#include "verify/target.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/ADT/StringRef.h"
#include "llvm/BinaryFormat/ELF.h"
#include "llvm/TargetParser/Triple.h"

namespace dwarfcov::verify {
namespace {

const std::vector<Target> &targets() {
  static const std::vector<Target> all = {
      {.arch = Arch::x86_64,
       .name = "x86-64",
       .elf_machine = llvm::ELF::EM_X86_64,
       .address_bytes = 8,
       .stack_pointer = 7,
       .banks = {{0, 17, 8, "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15 rip"},
                 {17, 16, 16, "xmm"},
                 {33, 8, 10, "st"}},
       .preserved = {{3, 3}, {6, 7}, {12, 15}},
       .qemu = "qemu-x86_64",
       .library_root = "/usr/x86_64-linux-gnu",
       .debian_name = "amd64"},
      {.arch = Arch::x86,
       .name = "x86",
       .elf_machine = llvm::ELF::EM_386,
       .address_bytes = 4,
       .stack_pointer = 4,
       .banks = {{0, 9, 4, "eax ecx edx ebx esp ebp esi edi eip"},
                 {11, 8, 10, "st"},
                 {21, 8, 16, "xmm"}},
       .preserved = {{3, 7}},
       .qemu = "qemu-i386",
       .library_root = "/usr/i686-linux-gnu",
       .debian_name = "i386"},
      {.arch = Arch::aarch64,
       .name = "AArch64",
       .elf_machine = llvm::ELF::EM_AARCH64,
       .address_bytes = 8,
       .stack_pointer = 31,
       .link_register = 30,
       .banks = {{0, 31, 8, "x"}, {31, 1, 8, "sp"}, {64, 32, 16, "v"}},
       .preserved = {{19, 29}, {31, 31}, {72, 79}},
       .qemu = "qemu-aarch64",
       .library_root = "/usr/aarch64-linux-gnu",
       .debian_name = "arm64"},
      {.arch = Arch::arm,
       .name = "ARM",
       .elf_machine = llvm::ELF::EM_ARM,
       .address_bytes = 4,
       .stack_pointer = 13,
       .link_register = 14,
       .banks = {{0, 13, 4, "r"}, {13, 3, 4, "sp lr pc"}, {64, 32, 4, "s"}, {256, 32, 8, "d"}},
       .preserved = {{4, 11}, {13, 13}, {80, 95}, {264, 271}},
       .qemu = "qemu-arm",
       .library_root = "/usr/arm-linux-gnueabihf",
       .debian_name = "armhf"},
      {.arch = Arch::riscv64,
       .name = "RISC-V 64",
       .elf_machine = llvm::ELF::EM_RISCV,
       .address_bytes = 8,
       .stack_pointer = 2,
       .link_register = 1,
       .banks = {{0, 32, 8, "x"}, {32, 32, 8, "f"}},
       .preserved = {{0, 0}, {2, 4}, {8, 9}, {18, 27}, {40, 41}, {50, 59}},
       .qemu = "qemu-riscv64",
       .library_root = "/usr/riscv64-linux-gnu",
       .debian_name = "riscv64"},
      {.arch = Arch::mips64,
       .name = "MIPS64",
       .elf_machine = llvm::ELF::EM_MIPS,
       .address_bytes = 8,
       .stack_pointer = 29,
       .link_register = 31,
       .banks = {{0, 32, 8, "$"}, {32, 32, 8, "$f"}, {64, 2, 8, "hi lo"}},
       .preserved = {{0, 0}, {16, 23}, {28, 30}, {56, 63}},
       .qemu = "qemu-mips64el",
       .library_root = "/usr/mips64el-linux-gnuabi64",
       .debian_name = "mips64el"},
      {.arch = Arch::mips,
       .name = "MIPS",
       .elf_machine = llvm::ELF::EM_MIPS,
       .address_bytes = 4,
       .stack_pointer = 29,
       .link_register = 31,
       .banks = {{0, 32, 4, "$"}, {32, 32, 4, "$f"}, {64, 2, 4, "hi lo"}},
       .preserved = {{0, 0}, {16, 23}, {29, 30}, {52, 63}},
       .qemu = "qemu-mipsel",
       .library_root = "/usr/mipsel-linux-gnu",
       .debian_name = "mipsel"},
  };
  return all;
}

} // namespace

const RegisterBank *Target::bank_of(unsigned reg) const {
  for (const RegisterBank &bank : banks)
    if (reg - bank.first < bank.count)
      return &bank;
  return nullptr;
}

std::string Target::register_name(unsigned reg) const {
  const RegisterBank *bank = bank_of(reg);
  if (!bank)
    return "register" + std::to_string(reg);
  llvm::SmallVector<llvm::StringRef> names;
  llvm::StringRef(bank->names).split(names, ' ');
  if (names.size() == bank->count)
    return names[reg - bank->first].str();
  return std::string(bank->names) + std::to_string(reg - bank->first);
}

bool Target::survives_call(unsigned reg) const {
  return llvm::any_of(preserved,
                      [reg](RegisterSpan span) { return span.first <= reg && reg <= span.last; });
}

const Target *find_target(uint16_t elf_machine, unsigned address_bytes) {
  for (const Target &target : targets())
    if (target.elf_machine == elf_machine && target.address_bytes == address_bytes)
      return &target;
  return nullptr;
}

const Target *find_target(const llvm::Triple &triple) {
  using namespace llvm::ELF;
  if (!triple.isOSBinFormatELF() || !triple.isLittleEndian())
    return nullptr;
  uint16_t elf_machine = triple.isX86_64()                    ? EM_X86_64
                         : triple.isX86()                     ? EM_386
                         : triple.isAArch64()                 ? EM_AARCH64
                         : triple.isARM() || triple.isThumb() ? EM_ARM
                         : triple.isRISCV()                   ? EM_RISCV
                         : triple.isMIPS()                    ? EM_MIPS
                                                              : EM_NONE;
  return find_target(elf_machine, triple.getArchPointerBitWidth() / 8);
}

} // namespace dwarfcov::verify
