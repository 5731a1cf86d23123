// A scalar variable is followed into a lane and out again. While it is there it has no location.
// DEFINE: %{gpu} = --target=amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib -mllvm -verify-machineinstrs %machine-ir "%s" -o -
// RUN: %clang stock %{gpu} | FileCheck "%s" --check-prefix=STOCK
// RUN: %clang propagate %{gpu} | FileCheck "%s" --check-prefixes=OURS,OFF
// RUN: %clang backup %{gpu} | FileCheck "%s" --check-prefixes=OURS,ON
// RUN: %clang best %{gpu} | FileCheck "%s" --check-prefixes=OURS,ON

// STOCK-NOT: DBG_VALUE $sgpr
// OURS:      make{{.*}} $sgpr[[FIRST:[0-9]+]]
// OURS:      DBG_VALUE $sgpr[[FIRST]],
// OURS:      [[VECTOR:\$vgpr[0-9]+]] = V_WRITELANE_B32 {{.*}}$sgpr[[FIRST]], [[LANE:[0-9]+]]
// OURS-NOT:  DBG_VALUE $sgpr
// OURS:      $sgpr[[SECOND:[0-9]+]] = V_READLANE_B32 {{.*}}[[VECTOR]], [[LANE]]
// OFF-NOT:   DBG_VALUE $sgpr
// ON:        DBG_VALUE $sgpr[[SECOND]],
// OURS:      use{{.*}} $sgpr[[SECOND]]

#define TEN(tens) "s" #tens "0", "s" #tens "1", "s" #tens "2", "s" #tens "3", "s" #tens "4", \
                  "s" #tens "5", "s" #tens "6", "s" #tens "7", "s" #tens "8", "s" #tens "9"
#pragma clang diagnostic ignored "-Winline-asm"

void f(void) {
  int count;
  asm volatile("; make %0" : "=s"(count));
  asm volatile("s_nop 0" ::: TEN(), TEN(1), TEN(2), TEN(3), TEN(4), TEN(5), TEN(6), TEN(7), TEN(8),
               TEN(9), "s100", "s101", "vcc");
  asm volatile("; use %0" :: "s"(count));
}
