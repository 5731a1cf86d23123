// Where threads meet again, a variable keeps only a location that is right for all of them.
// DEFINE: %{gpu} = --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -mllvm -verify-machineinstrs %machine-ir "%s" -o -
// RUN: %clang backup %{gpu} | FileCheck "%s"
// RUN: %clang best %{gpu} | FileCheck "%s"

// CHECK-DAG: [[BEFORE:![0-9]+]] = !DILocalVariable(name: "before"
// CHECK-DAG: [[STEP:![0-9]+]] = !DILocalVariable(name: "step"
// CHECK-DAG: [[CHOSEN:![0-9]+]] = !DILocalVariable(name: "chosen"

// Each thread leaves the loop with its own `step`, but the register has that of the last.
// CHECK:     name: loop
// CHECK:     DBG_VALUE $sgpr{{.*}} [[STEP]],
// CHECK:     S_CBRANCH_EXECNZ
// CHECK-NOT: DBG_VALUE $sgpr{{.*}} [[STEP]],
// CHECK:     DBG_VALUE $sgpr{{.*}} [[BEFORE]],
// CHECK-NOT: DBG_VALUE $sgpr{{.*}} [[STEP]],
// CHECK:     S_SETPC_B64
void loop(int limit) {
  int before, step;
  asm volatile("; make %0" : "=s"(before));
  do
    asm volatile("; make %0" : "=s"(step));
  while (step < limit);
  asm volatile("; use %0" :: "s"(before));
}

// The branch around so short a block is deleted, so the code looks as if all threads ran it.
// CHECK:     name: short_side
// CHECK-NOT: S_CBRANCH
// CHECK:     DBG_VALUE 7, $noreg, [[CHOSEN]],
// CHECK:     bb.2{{.*}}:
// CHECK-NOT: DBG_VALUE 7, $noreg, [[CHOSEN]],
// CHECK:     S_SETPC_B64
int short_side(int flag) {
  int chosen = 3;
  if (flag) {
    chosen = 7;
    flag = __builtin_amdgcn_mov_dpp(flag, 1, 15, 15, 0);
  }
  return flag;
}
