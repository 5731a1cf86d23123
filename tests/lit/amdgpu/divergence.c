// Where threads meet again, a variable keeps only a location that is right for all of them.
// DEFINE: %{gpu} = --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -mllvm -verify-machineinstrs -S "%s" -o -
// RUN: %clang backup %{gpu} | FileCheck "%s"
// RUN: %clang best %{gpu} | FileCheck "%s"

// Each thread leaves the loop with its own `step`, but the register has that of the last.
// CHECK-LABEL: {{^}}loop:
// CHECK:     step <- $sgpr
// CHECK:     s_cbranch_execnz
// CHECK-NOT: step <- {{.*}}$
// CHECK:     before <- $sgpr
// CHECK-NOT: step <- {{.*}}$
// CHECK:     s_setpc_b64
void loop(int limit) {
  int before, step;
  asm volatile("; make %0" : "=s"(before));
  do
    asm volatile("; make %0" : "=s"(step));
  while (step < limit);
  asm volatile("; use %0" :: "s"(before));
}

// The branch around so short a block is deleted, so the code looks as if all threads ran it.
// CHECK-LABEL: {{^}}short_side:
// CHECK-NOT: s_cbranch
// CHECK:     chosen <- 7
// CHECK:     %bb.2:
// CHECK-NOT: chosen <- 7
// CHECK:     s_setpc_b64
int short_side(int flag) {
  int chosen = 3;
  if (flag) {
    chosen = 7;
    flag = __builtin_amdgcn_mov_dpp(flag, 1, 15, 15, 0);
  }
  return flag;
}
