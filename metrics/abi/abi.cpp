#include "metrics/abi/abi.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/SmallVector.h"
#include "llvm/BinaryFormat/Dwarf.h"

namespace dwarfcov {
namespace {

using namespace llvm::dwarf;

/// The first row that matches wins, so "mips64" comes before "mips". Where one row serves a 32-bit
/// and a 64-bit architecture, its sizes are those of the 64-bit one.
std::vector<Abi> make_abi_table() {
  const std::vector<RegisterBank> x86_64_banks = {{0, 8, 8, "rax rdx rcx rbx rsi rdi rbp rsp"},
                                                  {8, 8, 8, "r", 8},
                                                  {16, 1, 8, "rip"},
                                                  {17, 16, 16, "xmm"},
                                                  {33, 8, 10, "st"}};
  const RegisterSet system_v = {{3}, {6, 7}, {12, 16}};
  const RegisterSet windows = {{3, 7}, {12, 16}, {23, 32}};
  const std::vector<Convention> x86_64_conventions = {
      {DW_CC_LLVM_X86_64SysV, system_v},
      {DW_CC_LLVM_Win64, windows},
      {DW_CC_LLVM_PreserveMost, {{0, 10}, {12, 16}}},
      {DW_CC_LLVM_PreserveAll, {{0, 10}, {12, 32}}},
      {DW_CC_LLVM_PreserveNone, {{6, 7}, {16}}}};
  return {
      {.architectures = {"x86_64"},
       .is_windows_only = true,
       .banks = x86_64_banks,
       .stack_pointer = 7,
       .preserved = windows,
       .conventions = x86_64_conventions,
       .results = {{0, 1}, {17, 18}, {33, 34}}},
      {.architectures = {"x86_64"},
       .banks = x86_64_banks,
       .stack_pointer = 7,
       .preserved = system_v,
       .conventions = x86_64_conventions,
       .results = {{0, 1}, {17, 18}, {33, 34}}},
      {.architectures = {"i386"},
       .banks = {{0, 9, 4, "eax ecx edx ebx esp ebp esi edi eip"},
                 {11, 8, 10, "st"},
                 {21, 8, 16, "xmm"}},
       .stack_pointer = 4,
       .preserved = {{3, 8}},
       .results = {{0}, {2}, {11, 12}, {21, 22}}},
      {.architectures = {"aarch64"},
       .banks = {{0, 31, 8, "x"}, {31, 1, 8, "sp"}, {64, 32, 16, "v"}},
       .stack_pointer = 31,
       .link_register = 30,
       // Number 46 is the length of the scalable vectors.
       .preserved = {{19, 29}, {31}, {46}, {72, 79}},
       .conventions = {{DW_CC_LLVM_PreserveMost, {{9, 15}, {19, 29}, {31}, {46}, {72, 79}}},
                       {DW_CC_LLVM_PreserveAll, {{9, 15}, {19, 29}, {31}, {46}, {72, 95}}},
                       {DW_CC_LLVM_PreserveNone, {{29}, {31}, {46}}}},
       .results = {{0, 1}, {64, 67}}},
      {.architectures = {"arm", "thumb"},
       .banks = {{0, 13, 4, "r"}, {13, 3, 4, "sp lr pc"}, {64, 32, 4, "s"}, {256, 32, 8, "d"}},
       .stack_pointer = 13,
       .link_register = 14,
       .preserved = {{4, 11}, {13}, {80, 95}, {264, 271}},
       .results = {{0, 1}, {64, 71}, {256, 259}}},
      {.architectures = {"riscv"},
       .banks = {{0, 10, 8, "zero ra sp gp tp t0 t1 t2 s0 s1"},
                 {10, 8, 8, "a"},
                 {18, 10, 8, "s", 2},
                 {28, 4, 8, "t", 3},
                 {32, 32, 8, "f"}},
       .stack_pointer = 2,
       .link_register = 1,
       .outlined_link_register = 5,
       .preserved = {{0}, {2, 4}, {8, 9}, {18, 27}, {40, 41}, {50, 59}},
       .results = {{10, 11}, {42, 43}}},
      {.architectures = {"mips64"},
       .banks = {{0, 32, 8, "r"}, {32, 32, 8, "f"}, {64, 2, 8, "hi lo"}},
       .stack_pointer = 29,
       .link_register = 31,
       .preserved = {{0}, {16, 23}, {28, 30}, {56, 63}},
       .results = {{2, 3}, {32, 35}}},
      {.architectures = {"mips"},
       .banks = {{0, 32, 4, "r"}, {32, 32, 4, "f"}, {64, 2, 4, "hi lo"}},
       .stack_pointer = 29,
       .link_register = 31,
       // In o32, unlike n64, it is the caller that saves the global pointer, r28.
       .preserved = {{0}, {16, 23}, {29, 30}, {52, 63}},
       .results = {{2, 3}, {32, 35}}},
      {.architectures = {"powerpc"},
       .banks = {{0, 32, 8, "r"}, {32, 32, 8, "f"}},
       .stack_pointer = 1,
       .link_register = 65,
       .preserved = {{1, 2}, {13, 31}, {46, 63}, {97, 108}}},
      {.architectures = {"s390x"},
       .banks = {{0, 16, 8, "r"}},
       .stack_pointer = 15,
       .link_register = 14,
       .preserved = {{6, 13}, {15}, {24, 31}}},
      {.architectures = {"loongarch"},
       .banks = {{0, 32, 8, "r"}, {32, 32, 8, "f"}},
       .stack_pointer = 3,
       .link_register = 1,
       .preserved = {{0}, {2, 3}, {22, 31}, {56, 63}}},
      // A call gives the callee new `out` and `local` registers, and hands it ours as its `in`.
      {.architectures = {"sparc"},
       .banks = {{0, 8, 8, "g"}, {8, 8, 8, "o"}, {16, 8, 8, "l"}, {24, 8, 8, "i"}},
       .stack_pointer = 14,
       .link_register = 15,
       .preserved = {{0}, {6, 7}, {14}, {16, 31}}},
      // The numbers from 32 on stand for pairs.
      {.architectures = {"hexagon"},
       .stack_pointer = 29,
       .link_register = 31,
       .preserved = {{16, 27}, {29, 30}, {48, 59}}},
      {.architectures = {"avr"}, .stack_pointer = 32, .preserved = {{1, 17}, {28, 29}, {32}}},
      // The numbers from 16 on stand for the low bytes.
      {.architectures = {"msp430"},
       .stack_pointer = 1,
       .preserved = {{1}, {4, 10}, {17}, {20, 26}}},
      // Locals belong to their frame, and there are no registers.
      {.architectures = {"wasm"}},
      {.architectures = {"amdgcn"},
       .banks = {{32, 64, 4, "s"}, {1088, 42, 4, "s", 64}, {1536, 256, 128, "v"}},
       .stack_pointer = 64,
       // From s32 and from v40, runs of eight are preserved by turns, and so are all from s96.
       .preserved = {{64, 95, 8}, {1088, 1119, 8}, {1120, 1129}, {1576, 1791, 8}},
       // Each vector register has one number for waves of 32 lanes, and one for waves of 64.
       .aliases = {2560, 2815},
       .alias_distance = 1024},
  };
}

std::vector<Abi> with_survivals(std::vector<Abi> table) {
  for (Abi &abi : table) {
    for (unsigned number = 0; number < 128; ++number) {
      Survival survival = (abi.preserved.contains(number) ? usual_convention : 0) |
                          (abi.results.contains(number) ? 0 : apart_from_results);
      for (auto [index, convention] : llvm::enumerate(abi.conventions))
        survival |= convention.preserved.contains(number) ? 2 << index : 0;
      abi.survivals.push_back(survival);
    }
  }
  return table;
}

} // namespace

RegisterSet::RegisterSet(std::initializer_list<Span> spans) {
  for (Span span : spans)
    for (unsigned number = span.first; number <= span.last; ++number)
      if (!span.alternating_run || (number - span.first) / span.alternating_run % 2 == 0)
        bits.set(number);
}

Survival Abi::needed_to_survive(unsigned convention, bool has_result) const {
  for (auto [index, known] : llvm::enumerate(conventions))
    if (known.code == convention)
      return 2 << index | (has_result ? apart_from_results : 0);
  return usual_convention;
}

const RegisterBank *Abi::bank_of(uint64_t number) const {
  for (const RegisterBank &bank : banks)
    if (number - bank.first < bank.count)
      return &bank;
  return nullptr;
}

std::string Abi::register_name(uint64_t number) const {
  const RegisterBank *bank = bank_of(number);
  if (!bank)
    return "r" + std::to_string(number);
  llvm::SmallVector<llvm::StringRef> names;
  bank->names.split(names, ' ');
  if (names.size() == bank->count)
    return names[number - bank->first].str();
  return bank->names.str() + std::to_string(number - bank->first + bank->first_index);
}

const Abi &find_abi(llvm::StringRef architecture, bool is_windows) {
  static const std::vector<Abi> table = with_survivals(make_abi_table());
  static const Abi unknown;
  auto matches = [&](llvm::StringRef prefix) { return architecture.starts_with(prefix); };
  for (const Abi &abi : table)
    if ((is_windows || !abi.is_windows_only) && llvm::any_of(abi.architectures, matches))
      return abi;
  return unknown;
}

} // namespace dwarfcov
