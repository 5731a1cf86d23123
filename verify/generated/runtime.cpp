// The C source that every generated program links with.
//
// Two of its functions are in assembly, which comes from the table of targets as C strings.
// `bare_start` calls main and exits with its result, and `scrub` overwrites the scratch registers.
// In those strings, FUNCTION(name) starts a function, and EACH(list, instruction) repeats an
// instruction with \n standing for each item of the list.
#include "verify/generated/program.h"
#include "verify/target.h"

namespace dwarfcov::verify::generated {

constexpr const char *portable_source = R"c(// What the programs of dwarfcov verify link with.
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
#if 0
)c";

/// ARM without a floating-point unit calls these for its arithmetic. The machines that run our
/// programs do have one, so each simply uses it.
constexpr const char *soft_float_source = R"c(
#if defined __arm__ && !__STDC_HOSTED__ && !(__ARM_FP & 8)
#define HELPER(name, body) FUNCTION("__aeabi_" name) body "bx lr\n"
#define DOUBLES "vmov d0, r0, r1\nvmov d1, r2, r3\n"
#define FLOATS "vmov s0, r0\nvmov s2, r1\n"
#define DOUBLE "vmov r0, r1, d0\n"
#define FLOAT "vmov r0, s0\n"
#define ARITHMETIC(op) HELPER("d" op, DOUBLES "v" op ".f64 d0, d0, d1\n" DOUBLE) \
                       HELPER("f" op, FLOATS "v" op ".f32 s0, s0, s2\n" FLOAT)
#define TEST(flag) "vmrs APSR_nzcv, fpscr\nite " flag "\nmov" flag " r0, #1\n"
#define COMPARISON(name, flag, opposite) \
  HELPER("dcmp" name, DOUBLES "vcmp.f64 d0, d1\n" TEST(flag) "mov" opposite " r0, #0\n") \
  HELPER("fcmp" name, FLOATS "vcmp.f32 s0, s2\n" TEST(flag) "mov" opposite " r0, #0\n")
#define CONVERSIONS(from, to, type) \
  HELPER(from "2d", FLOATS "vcvt.f64." type " d0, s0\n" DOUBLE) \
  HELPER(from "2f", FLOATS "vcvt.f32." type " s0, s0\n" FLOAT) \
  HELPER("d2" to, DOUBLES "vcvt." type ".f64 s0, d0\n" FLOAT) \
  HELPER("f2" to, FLOATS "vcvt." type ".f32 s0, s0\n" FLOAT)
__asm__(".pushsection .text\n.p2align 2\n.syntax unified\n.arch armv7-a\n.fpu vfpv3\n"
#ifdef __thumb__
  ".thumb\n"
#endif
  ARITHMETIC("add") ARITHMETIC("sub") ARITHMETIC("mul") ARITHMETIC("div")
  COMPARISON("eq", "eq", "ne") COMPARISON("lt", "mi", "pl") COMPARISON("le", "ls", "hi")
  COMPARISON("ge", "ge", "lt") COMPARISON("gt", "gt", "le") COMPARISON("un", "vs", "vc")
  CONVERSIONS("i", "iz", "s32") CONVERSIONS("ui", "uiz", "u32")
  HELPER("f2d", FLOATS "vcvt.f64.f32 d0, s0\n" DOUBLE)
  HELPER("d2f", DOUBLES "vcvt.f32.f64 s0, d0\n" FLOAT)
  ".popsection\n");
#endif
)c";

std::string runtime_source() {
  std::string source = portable_source;
  for (const Target &target : all_targets())
    source += "#elif defined " + target.macro + "\n    " +
              llvm::StringRef(target.runtime_assembly).trim().str() + "\n";
  return source + R"c(#else
#error "dwarfcov verify cannot run programs for this target"
#endif
    ".popsection\n");
)c" + soft_float_source;
}

} // namespace dwarfcov::verify::generated
