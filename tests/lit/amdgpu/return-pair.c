// Only a function that restores its return address, and returns itself, changes.
// DEFINE: %{gpu} = --target=amdgcn-amd-amdhsa -nogpulib -mllvm -verify-machineinstrs -S "%s" -o -
// RUN: %clang stock -mcpu=gfx900 %{gpu} | FileCheck "%s" --check-prefixes=ALL,OFF
// RUN: %clang return-pair -mcpu=gfx900 %{gpu} | FileCheck "%s" --check-prefixes=ALL,ON
// RUN: %clang return-pair -mcpu=gfx1100 %{gpu} | FileCheck "%s" --check-prefixes=ALL,ON
// RUN: %clang return-pair -mcpu=gfx900 -O0 %{gpu} | FileCheck "%s" --check-prefix=ON

int ext(int);

// ALL-LABEL: {{^}}caller:
// OFF: s_setpc_b64 s[30:31]
// ON:  v_writelane_b32 [[VECTOR:v[0-9]+]], s30, [[LANE:[0-9]+]]
// ON:  v_readlane_b32 s[[#LOW:]], [[VECTOR]], [[LANE]]{{$}}
// ON-NOT: s[30:31]
// ON:  s_setpc_b64 s[[[#LOW]]:[[#LOW+1]]]
int caller(int x) { return ext(x) + 1; }

// ALL-LABEL: {{^}}leaf:
// ALL: s_setpc_b64 s[30:31]
int leaf(int x) { return x + 1; }

// ALL-LABEL: {{^}}tail:
// ALL-DAG: v_readlane_b32 s30
// ALL-DAG: v_readlane_b32 s31
// ALL: s_setpc_b64
int tail(int x) { return ext(ext(x)); }

// RUN: %clang return-pair --target=aarch64-linux-gnu -c "%s" -o "%t.o" 2> "%t.error" || FileCheck "%s" --check-prefix=WRONG < "%t.error" && test ! -e "%t.o"
// WRONG: error: dwarfcov: variant 'return-pair' is for amdgcn, but the target is aarch64
