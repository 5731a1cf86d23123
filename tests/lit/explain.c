// The plugin alone: auditing leaves the object as it was, on each kind of back end, and the log
// blames the register allocator for an argument that is not kept across a call.
// DEFINE: %{target} =
// DEFINE: %{check} = clang -O2 -g --target=%{target} -c "%s" -o "%t.plain.o" && \
// DEFINE:   %clang stock %pass-plugin --target=%{target} -c "%s" -o "%t.o" \
// DEFINE:     -Xclang -mllvm -Xclang -dwarfcov-explain="%t.json" \
// DEFINE:     -Xclang -mllvm -Xclang -dwarfcov-code-trace="%t.trace" && \
// DEFINE:   cmp "%t.plain.o" "%t.o" && FileCheck "%s" < "%t.json"
// REDEFINE: %{target} = x86_64-linux-gnu
// RUN: %{check}
// REDEFINE: %{target} = aarch64-linux-gnu
// RUN: %{check}
// REDEFINE: %{target} = armv7-linux-gnueabihf
// RUN: %{check}
// REDEFINE: %{target} = riscv64-linux-gnu
// RUN: %{check}
// REDEFINE: %{target} = mips64el-linux-gnuabi64
// RUN: %{check}
// REDEFINE: %{target} = amdgcn-amd-amdhsa -mcpu=gfx900 -nogpulib
// RUN: %{check}

// RUN: not %clang stock -c "%s" -o "%t.o" -Xclang -mllvm -Xclang -dwarfcov-explain="%t/no/x" 2>&1 \
// RUN:   | FileCheck "%s" --check-prefix=UNWRITABLE
// UNWRITABLE: error: dwarfcov: cannot write '{{.*}}/no/x': No such file or directory

int ext(int);
volatile int sink;

// CHECK: "kind":"overwritten","line":[[#@LINE+1]],"lines":[{{([0-9]+,)*}}[[#@LINE+3]]{{(,[0-9]+)*}}],"linkage_name":"f","pass":"regalloc","variable":"spent"
void f(int spent, int kept) {
  int got = ext(spent);
  sink = got + kept;
}
