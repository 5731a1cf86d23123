// -dwarfcov-losses tells why a variable that is assigned has no location.
// RUN: %clang best --target=aarch64-linux-gnu -Xclang -mllvm -Xclang -dwarfcov-losses -c "%s" -o "%t.o" 2>&1 | FileCheck "%s"

int give(void);
void take(int);

// stp, mov, bl give, bl take, mov, ldp, ret: `gone` is in w0 at the second call, and lost after it.
// CHECK: dwarfcov-losses overwritten: shown 1, withdrawn 0, at a join 0, overwritten 3
int overwritten(void) {
  int gone = give();
  take(gone);
  return 0;
}
