// Call-site values that a debugger would evaluate to something else are corrected or withdrawn.

// AArch64's zero register is described as the stack pointer.
// RUN: %clang stock --target=aarch64-linux-gnu -DZERO -c "%s" -o "%t.o"
// RUN: llvm-dwarfdump "%t.o" | FileCheck "%s" --check-prefixes=ALL,ZERO
// RUN: %clang best --target=aarch64-linux-gnu -DZERO -c "%s" -o "%t.o"
// RUN: llvm-dwarfdump "%t.o" | FileCheck "%s" --check-prefixes=ALL,FIXED

// An addition from a slot is described as a load from it.
// RUN: %clang stock --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: llvm-dwarfdump "%t.o" | FileCheck "%s" --check-prefixes=ALL,SUM
// RUN: %clang best --target=x86_64-linux-gnu -c "%s" -o "%t.o"
// RUN: llvm-dwarfdump "%t.o" | FileCheck "%s" --check-prefixes=ALL --implicit-check-not=DW_AT_call_value

// ALL:  DW_TAG_call_site
// ZERO: DW_AT_call_value (DW_OP_breg31 WSP+0)
// FIXED: DW_AT_call_value (DW_OP_lit0)
// SUM:  DW_AT_call_value (DW_OP_fbreg +0, DW_OP_deref_size 0x8)

#ifdef ZERO
int take(int);
int zero(void) { return take(0) + 1; }
#else
double give(void);
int take(double);
int sum(double kept) { return take(give() + kept) + 1; }
#endif
