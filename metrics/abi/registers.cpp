#include "metrics/abi/registers.h"

#include "llvm/ADT/StringExtras.h"

namespace dwarfcov {
namespace {

/// An architecture belongs to the first family that its name starts with.
constexpr const char *families[] = {"x86_64", "i386",    "aarch64", "arm",       "riscv", "mips64",
                                    "mips",   "powerpc", "s390x",   "loongarch", "amdgcn"};

struct Preserved {
  llvm::StringRef family;
  uint32_t first, last;
};

/// The callee-saved registers of each psABI, with the stack, global and thread pointers.
constexpr Preserved preserved_registers[] = {
    {"x86_64", 3, 3},    {"x86_64", 6, 7},     {"x86_64", 12, 16},    {"win64", 3, 7},
    {"win64", 12, 16},   {"win64", 23, 32},    {"i386", 3, 8},        {"aarch64", 19, 29},
    {"aarch64", 31, 31}, {"aarch64", 46, 46},  {"aarch64", 72, 79},   {"arm", 4, 11},
    {"arm", 13, 13},     {"arm", 80, 95},      {"arm", 264, 271},     {"riscv", 2, 4},
    {"riscv", 8, 9},     {"riscv", 18, 27},    {"riscv", 40, 41},     {"riscv", 50, 59},
    {"mips64", 16, 23},  {"mips64", 28, 30},   {"mips64", 56, 63},    {"mips", 16, 23},
    {"mips", 28, 30},    {"mips", 52, 63},     {"powerpc", 1, 2},     {"powerpc", 13, 31},
    {"powerpc", 46, 63}, {"powerpc", 97, 108}, {"s390x", 6, 13},      {"s390x", 15, 15},
    {"s390x", 24, 31},   {"loongarch", 2, 3},  {"loongarch", 22, 31}, {"loongarch", 56, 63},
};

struct Named {
  llvm::StringRef family;
  llvm::StringRef names;
};

/// The first registers, where they have names of their own.
constexpr Named named_registers[] = {
    {"x86_64", "rax rdx rcx rbx rsi rdi rbp rsp"},
    {"i386", "eax ecx edx ebx esp ebp esi edi"},
    {"riscv", "zero ra sp gp tp t0 t1 t2 s0 s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 "
              "s10 s11 t3 t4 t5 t6"},
};

struct Bank {
  llvm::StringRef family;
  uint32_t first, count;
  const char *prefix;
  uint32_t first_name = 0;
};

constexpr Bank register_banks[] = {
    {"x86_64", 17, 16, "xmm"},  {"x86_64", 33, 8, "st"}, {"i386", 11, 8, "st"},
    {"i386", 21, 8, "xmm"},     {"aarch64", 0, 31, "x"}, {"aarch64", 31, 1, "sp"},
    {"aarch64", 64, 32, "v"},   {"arm", 13, 1, "sp"},    {"arm", 14, 1, "lr"},
    {"arm", 64, 32, "s"},       {"arm", 256, 32, "d"},   {"riscv", 32, 32, "f"},
    {"mips64", 32, 32, "f"},    {"mips", 32, 32, "f"},   {"powerpc", 32, 32, "f"},
    {"loongarch", 32, 32, "f"}, {"amdgcn", 32, 64, "s"}, {"amdgcn", 1088, 42, "s", 64},
    {"amdgcn", 1536, 256, "v"},
};

/// From s32 and from v40, runs of eight are preserved and overwritten in turn; so are all from s96.
bool amdgpu_preserves(uint32_t number) {
  for (const Bank &bank : register_banks) {
    if (bank.family != "amdgcn" || number - bank.first >= bank.count)
      continue;
    uint32_t index = number - bank.first + bank.first_name;
    return *bank.prefix == 'v' ? index >= 40 && index / 8 % 2 == 1
                               : index >= 96 || (index >= 32 && index / 8 % 2 == 0);
  }
  return false;
}

} // namespace

Registers::Registers(llvm::StringRef architecture, bool is_windows) {
  if (architecture.starts_with("thumb"))
    architecture = "arm";
  const auto *found =
      llvm::find_if(families, [&](const char *name) { return architecture.starts_with(name); });
  known = found != std::end(families);
  if (!known) {
    preserved.set();
    return;
  }
  family = *found;
  llvm::StringRef convention = is_windows && family == "x86_64" ? "win64" : *found;
  for (const Preserved &run : preserved_registers)
    if (run.family == convention)
      for (uint32_t number = run.first; number <= run.last; ++number)
        preserved.set(number);
  if (family == "amdgcn")
    for (uint32_t number = 0; number < preserved.size(); ++number)
      preserved[number] = amdgpu_preserves(number);
}

std::string Registers::name(uint32_t number) const {
  for (const Named &named : named_registers) {
    if (named.family != family)
      continue;
    llvm::SmallVector<llvm::StringRef, 32> names;
    named.names.split(names, ' ');
    if (number < names.size())
      return names[number].str();
  }
  for (const Bank &bank : register_banks)
    if (bank.family == family && number - bank.first < bank.count)
      return bank.prefix +
             (bank.count > 1 ? std::to_string(number - bank.first + bank.first_name) : "");
  return "r" + std::to_string(number);
}

} // namespace dwarfcov
