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

std::string runtime_source() {
  std::string source = portable_source;
  for (const Target &target : all_targets())
    source += "#elif defined " + target.macro + "\n    " +
              llvm::StringRef(target.runtime_assembly).trim().str() + "\n";
  return source + R"c(#else
#error "dwarfcov verify cannot run programs for this target"
#endif
    ".popsection\n");
)c";
}

} // namespace dwarfcov::verify::generated
