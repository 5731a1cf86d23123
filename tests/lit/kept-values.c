// Values that `best` keeps, though the back end has emptied, delayed or never read their records.
// RUN: %clang best --target=arm-linux-gnueabihf -c "%s" -o "%t.best"
// RUN: %clang stock --target=arm-linux-gnueabihf -c "%s" -o "%t.stock"

unsigned ext(unsigned, unsigned);

// No instruction needs `key` after the first call, so the record of `id` is emptied.
// RUN: llvm-dwarfdump --name=emptied --show-children "%t.best" | FileCheck "%s" --check-prefix=EMPTIED-ON
// RUN: llvm-dwarfdump --name=emptied --show-children "%t.stock" | FileCheck "%s" --check-prefix=EMPTIED-OFF
// EMPTIED-ON:      DW_TAG_lexical_block
// EMPTIED-ON:      DW_AT_location (DW_OP_entry_value(DW_OP_reg0 R0), DW_OP_stack_value)
// EMPTIED-ON-NEXT: "id"
// EMPTIED-OFF:     DW_TAG_lexical_block
// EMPTIED-OFF-NOT: DW_AT_location (DW_OP_entry_value
unsigned emptied(unsigned key) {
  ext(key, 0);
  {
    unsigned id = key;
    ext(1, 2);
  }
  return 0;
}

// The sum, whose constant takes two instructions, is computed after the calls that follow it.
// RUN: %locations sum "%t.best" | FileCheck "%s" --check-prefix=LATE-ON
// RUN: %locations sum "%t.stock" | FileCheck "%s" --check-prefix=LATE-OFF
// LATE-ON:      DW_OP_breg4 R4+7027132, DW_OP_stack_value
// LATE-OFF:     DW_TAG_variable
// LATE-OFF-NOT: 7027132
unsigned late(unsigned base) {
  unsigned sum = ext(0, 0);
  ext(1, sum);
  sum = base + 7027132;
  ext(2, 0);
  ext(3, 0);
  return sum ^ base;
}

// RUN: %locations unread "%t.best" | FileCheck "%s" --check-prefix=UNREAD
// UNREAD: DW_OP_entry_value(DW_OP_regx D0)
unsigned ignores(float unread) { return ext(1, 2) + 1; }

// The argument is set under the same condition as the call: `movne r0, r5; blne local`.
// RUN: llvm-dwarfdump --name=conditional --show-children "%t.best" | FileCheck "%s" --check-prefix=CONDITIONAL
// CONDITIONAL:     DW_AT_call_origin {{.*}}"local"
// CONDITIONAL-NOT: DW_AT_call_origin
// CONDITIONAL:     DW_AT_call_value (DW_OP_breg5 R5+0)
// CONDITIONAL:     DW_AT_call_origin {{.*}}"ext"
volatile unsigned port;
static __attribute__((noinline)) void local(unsigned value) { port = value; }
unsigned conditional(unsigned count) {
  unsigned kept = ext(0, 0);
  if (ext(1, 1) & 8)
    local(kept);
  return ext(kept, count) + 1;
}

// An entry value that does not resolve would hide `high` too.
// RUN: %clang best --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: %locations both "%t.o" | FileCheck "%s" --check-prefix=PIECES --implicit-check-not=entry_value
// PIECES: : DW_OP_piece 0x4, DW_OP_reg3 RBX, DW_OP_piece 0x4
struct pair {
  int low, high;
};
unsigned pieces(struct pair both) {
  ext(1, 2);
  return ext(both.high, 0) + 1;
}
