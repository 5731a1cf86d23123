#include "verify/generated/program.h"

namespace dwarfcov::verify::generated {

const char *const runtime_source = R"c(// What the programs of dwarfcov verify link with.
typedef __SIZE_TYPE__ size_t;

// A digest of every call of ext so far.
volatile unsigned ext_state;

// Overwrites the registers that a call may, so that a location left in one shows a wrong value.
void scrub(void);

__attribute__((noinline, weak)) unsigned ext(unsigned tag, unsigned value) {
  ext_state = (ext_state ^ value) * 2654435761u + tag;
  scrub();
  return ext_state ^ ext_state >> 15;
}

void touch(unsigned tag, unsigned *value) { *value = ext(tag, *value); }

#if !__STDC_HOSTED__
void *memcpy(void *to, const void *from, size_t size) {
  for (size_t i = 0; i < size; i++)
    ((volatile char *)to)[i] = ((const char *)from)[i];
  return to;
}

void *memset(void *to, int byte, size_t size) {
  for (size_t i = 0; i < size; i++)
    ((volatile char *)to)[i] = byte;
  return to;
}
#endif

#ifdef __thumb__
#define FUNCTION(name) ".globl " name "\n.type " name ", %function\n.thumb_func\n" name ":\n"
#else
#define FUNCTION(name) ".globl " name "\n.type " name ", %function\n" name ":\n"
#endif
#define EACH(list, instruction) ".irp n, " list "\n" instruction "\n.endr\n"

__asm__(".pushsection .text\n.p2align 3\n"
#if defined __x86_64__
        FUNCTION("bare_start") "call main\nmov %eax, %edi\nmov $60, %eax\nsyscall\n"
        FUNCTION("scrub") EACH("rax,rcx,rdx,rsi,rdi,r8,r9,r10,r11", "mov $0x5c5c5c5c, %\\n")
        EACH("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15", "movq %rax, %xmm\\n") "ret\n"
#elif defined __i386__
        FUNCTION("bare_start") "call main\nmov %eax, %ebx\nmov $1, %eax\nint $0x80\n"
        FUNCTION("scrub") EACH("eax,ecx,edx", "mov $0x5c5c5c5c, %\\n")
        EACH("0,1,2,3,4,5,6,7", "movd %eax, %xmm\\n") "ret\n"
#elif defined __aarch64__
        FUNCTION("bare_start") "bl main\nmov x8, 93\nsvc 0\n"
        FUNCTION("scrub") EACH("0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17", "mov x\\n, 0x5c5c")
        EACH("0,1,2,3,4,5,6,7,16,17,18,19,20,21,22,23", "fmov d\\n, x0") "ret\n"
#elif defined __arm__
        ".syntax unified\n" FUNCTION("bare_start") "bl main\nmov r7, #1\nsvc 0\n"
        FUNCTION("scrub") EACH("0,1,2,3,12", "mov r\\n, #0x5c")
#ifdef __ARM_FP
        EACH("0,1,2,3,4,5,6,7", "vmov d\\n, r0, r0")
#endif
        "bx lr\n"
#elif defined __riscv
        FUNCTION("bare_start") "call main\nli a7, 93\necall\n"
        FUNCTION("scrub") EACH("a0,a1,a2,a3,a4,a5,a6,a7,t0,t1,t2,t3,t4,t5,t6", "li \\n, 0x5c5")
        EACH("a0,a1,a2,a3,a4,a5,a6,a7,t0,t1,t2,t3", "fmv.d.x f\\n, a0") "ret\n"
#elif defined __mips__
        // A function expects its own address in $25.
        ".set push\n.set noreorder\n.set noat\n" FUNCTION("bare_start") "bal 1f\nnop\n"
#ifdef __mips64
        ".dword main\n1: ld $25, 0($31)\njalr $25\nnop\nmove $4, $2\nli $2, 5058\nsyscall\n"
#else
        ".word main\n1: lw $25, 0($31)\njalr $25\naddiu $29, -16\nmove $4, $2\nli $2, 4001\nsyscall\n"
#endif
        FUNCTION("scrub") EACH("1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,24,25", "li $\\n, 0x5c5c")
        EACH("0,2,4,6,8,12,14,16,18", "mtc1 $2, $f\\n") "jr $31\nnop\n.set pop\n"
#else
#error "dwarfcov verify runs x86-64, x86, AArch64, ARM, RISC-V 64, MIPS64 and MIPS programs only"
#endif
        ".popsection\n");
)c";

} // namespace dwarfcov::verify::generated
