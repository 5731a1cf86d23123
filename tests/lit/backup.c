// An argument moves to a callee-saved register, and the call then overwrites its first one.
// RUN: %clang propagate --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: %locations kept "%t.o" | FileCheck "%s" --check-prefixes=ALL,OFF
// RUN: %clang backup --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: %locations kept "%t.o" | FileCheck "%s" --check-prefixes=ALL,ON

// ALL:      DW_AT_location
// OFF-NEXT: DW_OP_reg5 RDI)
// ON-NEXT:  , [[CALL:0x[0-9a-f]+]]): DW_OP_reg5 RDI
// ON-NEXT:  [[CALL]], {{.*}}): DW_OP_reg3 RBX

void ext(void);

long f(long kept) {
  ext();
  return kept;
}
