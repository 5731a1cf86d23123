// Where `best` finds a value that no register holds: in the program's memory, or by a branch.
// RUN: %clang best --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: %clang best --target=x86_64-linux-gnu -fno-strict-aliasing -c "%s" -o "%t.loose"
// RUN: %clang best --target=riscv64-linux-gnu -c "%s" -o "%t.riscv"

int ext(int);

// A float cannot be stored over an int, unless the build says so. Then the copy ends at that store.
// RUN: llvm-objdump -d --debug-vars=ascii --disassemble-symbols=loaded "%t.o" | FileCheck "%s" --check-prefix=STRICT
// RUN: llvm-objdump -d --debug-vars=ascii --disassemble-symbols=loaded "%t.loose" | FileCheck "%s" --check-prefix=LOOSE
// RUN: %locations width "%t.riscv" | FileCheck "%s" --check-prefix=RISCV
// STRICT: movss {{.*\| \| \|}}
// LOOSE:  movss {{.*\| \| v}}
// RISCV:  DW_OP_entry_value(DW_OP_reg10 X10), DW_OP_plus_uconst 0x4, DW_OP_deref_size 0x4
int loaded(int *sizes, float *area) {
  int width = sizes[1];
  *area = width * 100 + 1;
  return sizes[2];
}

// Another thread or a device may change these.
// RUN: %locations status "%t.o" | FileCheck "%s" --check-prefix=NO-COPY
// RUN: %locations shared "%t.o" | FileCheck "%s" --check-prefix=NO-COPY
// NO-COPY:     DW_TAG_variable
// NO-COPY-NOT: DW_OP_deref
int unsteady(volatile int *device, _Atomic int *counter) {
  int status = *device;
  int shared = *counter;
  return (status & 12) * (shared >> 3);
}

// RUN: %locations error "%t.o" | FileCheck "%s" --check-prefix=TESTED
// TESTED: DW_OP_consts +42, DW_OP_stack_value
int tested(void) {
  int error = ext(0);
  if (error != 42)
    return 1;
  return ext(1) + ext(2);
}
