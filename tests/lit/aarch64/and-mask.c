// The variant replaces LLVM's pass, `masked` starts after the second AND, and -g changes no code.
// DEFINE: %{case} = --target=aarch64-linux-gnu -mllvm -verify-machineinstrs "%S/../../cases/and-mask.c"
// RUN: %clang stock %{case} -mllvm -opt-disable=aarch64-mi-peephole-opt -S -o - | FileCheck "%s" --check-prefix=OFF
// RUN: %clang split-and %{case} -S -o - | FileCheck "%s" --check-prefix=ON
// RUN: %clang split-and %{case} -mllvm -experimental-debug-variable-locations -S -o - | FileCheck "%s" --check-prefix=ON

// OFF:      movk
// OFF:      and w{{[0-9]+}}, w0, w{{[0-9]+}}

// ON-NOT:   masked <- $
// ON:       and [[HALF:w[0-9]+]], w0, #0x3ffc00
// ON-NEXT:  and [[MASKED:w[0-9]+]], [[HALF]], #0xffe007ff
// ON-NEXT:  .Ltmp
// ON-NEXT:  DEBUG_VALUE: and_mask:masked <- $[[MASKED]]

// RUN: %clang split-and %{case} -c -o "%t.o" && llvm-objdump -dr "%t.o" > "%t.with"
// RUN: %clang split-and %{case} -c -g0 -o "%t.o" && llvm-objdump -dr "%t.o" | diff - "%t.with"

// LLVM's pass would also split this addition, so it shows which pass ran.
// RUN: %clang stock --target=aarch64-linux-gnu -S "%s" -o - | FileCheck "%s" --check-prefix=LLVM
// RUN: %clang split-and --target=aarch64-linux-gnu -S "%s" -o - | FileCheck "%s" --check-prefix=OURS
// LLVM-NOT: movk
// OURS:     movk
int add(int value) { return value + 0x123456; }

// RUN: %clang split-and --target=x86_64-linux-gnu -c "%s" -o "%t.o" 2> "%t.error" || FileCheck "%s" --check-prefix=WRONG < "%t.error" && test ! -e "%t.o"
// WRONG: error: dwarfcov: variant 'split-and' is for aarch64, but the target is x86_64
