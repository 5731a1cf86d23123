// Tail merging makes a third inlined copy out of two, to which LLVM gives no variables.
// RUN: %clang stock --target=x86_64-linux-gnu -c "%s" -o "%t.stock"
// RUN: %clang best --target=x86_64-linux-gnu -c "%s" -o "%t.best"
// RUN: llvm-dwarfdump --name=check --show-children "%t.stock" | FileCheck "%s" --check-prefixes=ALL,OFF
// RUN: llvm-dwarfdump --name=check --show-children "%t.best" | FileCheck "%s" --check-prefixes=ALL,ON

// ALL:     DW_AT_call_line (0)
// OFF-NOT: "code"
// ON:      DW_OP_reg3 RBX
// ON:      DW_AT_abstract_origin {{.*}}"code"
// ALL:     DW_TAG_call_site

int first(void), second(void);
void flush(int);
_Noreturn void quit(int);

static inline __attribute__((always_inline)) void reject(int code) {
  flush(5);
  quit(code);
}

void check(int kind) {
  if (kind == 3)
    reject(first());
  if (kind == 4)
    reject(second());
}
