// A variable with a home on the stack has no location before its frame exists or after it is gone.
// RUN: %clang stock --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: %locations buffer "%t.o" | FileCheck "%s" --check-prefix=HOME-OFF
// RUN: %clang best --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: %locations buffer "%t.o" | FileCheck "%s" --check-prefix=HOME-ON

// HOME-OFF: DW_AT_location (DW_OP_fbreg +0)
// The test and the branch take 4 bytes, `sub rsp` 7, and `mov rdi` and the call 8.
// HOME-ON:      DW_AT_location
// HOME-ON-NEXT: [0x000000000000000b, 0x000000000000001a): DW_OP_breg7 RSP+0)

void fill(char *);
long ext(long);

void shrink_wrapped(int wanted) {
  char buffer[256];
  if (__builtin_expect(wanted, 1))
    fill(buffer);
}

// RISC-V loads only the half of `wide` that the code uses.
// RUN: %clang stock --target=riscv64-linux-gnu -c "%s" -o "%t.o"
// RUN: %locations wide "%t.o" | FileCheck "%s" --check-prefix=HAS
// RUN: %clang best --target=riscv64-linux-gnu -c "%s" -o "%t.o"
// RUN: %locations wide "%t.o" | FileCheck "%s" --check-prefix=LACKS
// RUN: %locations whole "%t.o" | FileCheck "%s" --check-prefix=HAS

// HAS:       DW_OP_reg
// LACKS:     DW_TAG_variable
// LACKS-NOT: DW_AT_location

volatile long input;

long narrowed(void) {
  long whole = input;
  long wide = input;
  fill(0);
  return ext((int)wide) + whole;
}

// The printer stretches an only location back over the prologue, where it is not yet right.
// RUN: %clang stock --target=i686-linux-gnu -fno-pic -c "%s" -o "%t.o"
// RUN: %locations second "%t.o" | FileCheck "%s" --check-prefix=ARGUMENT-OFF
// RUN: %clang best --target=i686-linux-gnu -fno-pic -c "%s" -o "%t.o"
// RUN: %locations second "%t.o" | FileCheck "%s" --check-prefix=ARGUMENT-ON

// On entry, the return address and `first` are below it.
// ARGUMENT-OFF-NOT: ESP+8
// ARGUMENT-OFF:     DW_AT_name ("second")
// ARGUMENT-ON:      DW_AT_location
// ARGUMENT-ON-NEXT: DW_OP_breg4 ESP+8

long on_the_stack(long first, long second) { return ext(first) + ext(second); }
