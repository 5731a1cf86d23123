// The rows of the table of targets, and the ways to look one up.
#include "verify/target.h"

#include "llvm/ADT/STLExtras.h"

#include <unicorn/unicorn.h>

namespace dwarfcov::verify {
namespace {

const RegisterMap mips_stub_registers = {{0, 0}, {32, 38}, {64, 34}, {65, 33}};

/// A MIPS function expects its own address in $25, so `call_main_and_exit` must call through that.
std::string mips_runtime(const std::string &call_main_and_exit) {
  return R"(".set push\n.set noreorder\n.set noat\n" FUNCTION("bare_start") "bal 1f\nnop\n")" +
         call_main_and_exit + R"(
    FUNCTION("scrub") EACH("1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,24,25", "li $\\n, 0x5c5c")
    EACH("0,2,4,6,8,12,14,16,18", "mtc1 $2, $f\\n") "jr $31\nnop\n.set pop\n")";
}

} // namespace

const std::vector<Target> &all_targets() {
  static const std::vector<Target> table = {
      {.name = "x86-64",
       .triple = llvm::Triple("x86_64-linux-gnu"),
       .debian_name = "amd64",
       .qemu = {"qemu-x86_64", 16, {{0, 0}, {1, 3}, {2, 2}, {3, 1}, {4, 4}, {17, 49}, {33, 33}}},
       .unicorn = {{UC_ARCH_X86,
                    UC_MODE_64,
                    UC_CPU_X86_HASWELL,
                    {{0, UC_X86_REG_RAX},
                     {1, UC_X86_REG_RDX},
                     {2, UC_X86_REG_RCX},
                     {3, UC_X86_REG_RBX},
                     {4, UC_X86_REG_RSI},
                     {5, UC_X86_REG_RDI},
                     {6, UC_X86_REG_RBP},
                     {7, UC_X86_REG_RSP},
                     {8, UC_X86_REG_R8},
                     {16, UC_X86_REG_RIP},
                     {17, UC_X86_REG_XMM0},
                     {33, UC_X86_REG_ST0}}}},
       .macro = "__x86_64__",
       .runtime_assembly = R"(
    FUNCTION("bare_start") "call main\nmov %eax, %edi\nmov $60, %eax\nsyscall\n"
    FUNCTION("scrub") EACH("rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11", "mov $0x5c5c5c5c, %\\n")
    EACH("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movq %rax, %xmm\\n") "ret\n")"},
      {.name = "x86",
       .triple = llvm::Triple("i686-linux-gnu"),
       .debian_name = "i386",
       .qemu = {"qemu-i386", 8, {{0, 0}, {11, 25}, {21, 41}}},
       .unicorn = {{UC_ARCH_X86,
                    UC_MODE_32,
                    UC_CPU_X86_HASWELL,
                    {{0, UC_X86_REG_EAX},
                     {1, UC_X86_REG_ECX},
                     {2, UC_X86_REG_EDX},
                     {3, UC_X86_REG_EBX},
                     {4, UC_X86_REG_ESP},
                     {5, UC_X86_REG_EBP},
                     {6, UC_X86_REG_ESI},
                     {7, UC_X86_REG_EDI},
                     {8, UC_X86_REG_EIP},
                     {11, UC_X86_REG_ST0},
                     {21, UC_X86_REG_XMM0}}}},
       .macro = "__i386__",
       .runtime_assembly = R"(
    FUNCTION("bare_start") "call main\nmov %eax, %ebx\nmov $1, %eax\nint $0x80\n"
    FUNCTION("scrub") EACH("eax,ecx,edx", "mov $0x5c5c5c5c, %\\n")
    EACH("0,1,2,3,4,5,6,7", "movd %eax, %xmm\\n") "ret\n")"},
      {.name = "AArch64",
       .triple = llvm::Triple("aarch64-linux-gnu"),
       .debian_name = "arm64",
       .qemu = {"qemu-aarch64", 32, {{0, 0}, {64, 34}}},
       .unicorn = {{UC_ARCH_ARM64,
                    UC_MODE_ARM,
                    UC_CPU_ARM64_MAX,
                    {{0, UC_ARM64_REG_X0},
                     {29, UC_ARM64_REG_X29},
                     {30, UC_ARM64_REG_X30},
                     {31, UC_ARM64_REG_SP},
                     {64, UC_ARM64_REG_Q0}},
                    {{UC_ARM64_REG_CPACR_EL1, 3 << 20}}}},
       .macro = "__aarch64__",
       .runtime_assembly = R"(
    FUNCTION("bare_start") "bl main\nmov x8, 93\nsvc 0\n"
    FUNCTION("scrub") EACH("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17", "mov x\\n, 0x5c5c")
    EACH("0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23", "fmov d\\n, x0") "ret\n")"},
      {.name = "ARM",
       .triple = llvm::Triple("arm-linux-gnueabihf"),
       .mode_bits = 1,
       .halves = {.first = 64, .count = 32, .first_whole = 256},
       .debian_name = "armhf",
       .qemu = {"qemu-arm", 15, {{0, 0}, {256, 26}}},
       .unicorn = {{UC_ARCH_ARM,
                    UC_MODE_ARM,
                    UC_CPU_ARM_CORTEX_A15,
                    {{0, UC_ARM_REG_R0},
                     {13, UC_ARM_REG_SP},
                     {14, UC_ARM_REG_LR},
                     {15, UC_ARM_REG_PC},
                     {256, UC_ARM_REG_D0}},
                    {{UC_ARM_REG_C1_C0_2, 0xf << 20}, {UC_ARM_REG_FPEXC, 1 << 30}}}},
       .macro = "__arm__",
       .runtime_assembly = R"(
    ".syntax unified\n" FUNCTION("bare_start") "bl main\nmov r7, #1\nsvc 0\n"
    FUNCTION("scrub") EACH("0,1,2,3,12", "mov r\\n, #0x5c")
#ifdef __ARM_FP
    EACH("0,1,2,3,4,5,6,7", "vmov d\\n, r0, r0")
#endif
    "bx lr\n")"},
      {.name = "RISC-V 64",
       .triple = llvm::Triple("riscv64-linux-gnu"),
       .debian_name = "riscv64",
       .qemu = {"qemu-riscv64", 32, {{0, 0}, {32, 33}}},
       .unicorn = {{UC_ARCH_RISCV,
                    UC_MODE_RISCV64,
                    std::nullopt,
                    {{0, UC_RISCV_REG_X0}, {32, UC_RISCV_REG_F0}},
                    {{UC_RISCV_REG_MSTATUS, 3 << 13}}}},
       .macro = "__riscv",
       .runtime_assembly = R"(
    FUNCTION("bare_start") "call main\nli a7, 93\necall\n"
    FUNCTION("scrub") EACH("a0,a1,a2,a3,a4,a5,a6,a7,t0,t1,t2,t3,t4,t5,t6", "li \\n, 0x5c5")
    EACH("a0,a1,a2,a3,a4,a5,a6,a7,t0,t1,t2,t3", "fmv.d.x f\\n, a0") "ret\n")"},
      {.name = "MIPS64",
       .triple = llvm::Triple("mips64el-linux-gnuabi64"),
       .debian_name = "mips64el",
       .qemu = {"qemu-mips64el", 37, mips_stub_registers},
       .macro = "__mips64",
       .runtime_assembly = mips_runtime(R"(
    ".dword main\n1: ld $25, 0($31)\njalr $25\nnop\nmove $4, $2\nli $2, 5058\nsyscall\n")")},
      {.name = "MIPS",
       .triple = llvm::Triple("mipsel-linux-gnu"),
       .debian_name = "mipsel",
       .qemu = {"qemu-mipsel", 37, mips_stub_registers},
       .macro = "__mips__",
       .runtime_assembly = mips_runtime(R"(
    ".word main\n1: lw $25, 0($31)\njalr $25\naddiu $29, -16\n"
    "move $4, $2\nli $2, 4001\nsyscall\n")")},
  };
  return table;
}

int map_register(const RegisterMap &map, unsigned reg) {
  auto run = std::prev(llvm::partition_point(map, [=](auto start) { return start.first <= reg; }));
  return run->second + (reg - run->first);
}

const Target *find_target(uint16_t elf_machine, unsigned address_bytes) {
  for (const Target &target : all_targets())
    if (target.elf_machine == elf_machine && target.address_bytes == address_bytes)
      return &target;
  return nullptr;
}

const Target *find_target(const llvm::Triple &triple) {
  if (!triple.isOSBinFormatELF() || !triple.isLittleEndian())
    return nullptr;
  return find_target(llvm::ELF::convertTripleArchTypeToEMachine(triple.getArch()),
                     triple.getArchPointerBitWidth() / 8);
}

llvm::Error cannot_run(const llvm::Twine &programs) {
  std::string names;
  for (const Target &target : all_targets())
    names += (names.empty() ? "" : &target == &all_targets().back() ? " and " : ", ") + target.name;
  return llvm::createStringError("cannot run " + programs +
                                 "; verify runs little-endian Linux on " + names);
}

} // namespace dwarfcov::verify
