// LLVM drops the declaration of an array whose address is computed.
// RUN: %clang stock --target=x86_64-linux-gnu -c "%s" -o "%t.stock"
// RUN: %clang best --target=x86_64-linux-gnu -c "%s" -o "%t.best"
// RUN: %locations cells "%t.stock" | FileCheck "%s" --check-prefix=OFF
// RUN: %locations cells "%t.best" | FileCheck "%s" --check-prefix=ON
// OFF:     DW_TAG_variable
// OFF-NOT: DW_OP_breg7 RSP+0
// ON:      DW_OP_breg7 RSP+0

// After the first call the code has only the size in units of 16 bytes, so we need the caller.
// RUN: %locations __vla_expr0 "%t.best" | FileCheck "%s" --check-prefix=LENGTH
// LENGTH: DW_OP_entry_value(DW_OP_reg5 RDI)

void fill(int *, int), show(void);

int window(int count) {
  int cells[count];
  fill(cells, count);
  show();
  return cells[1];
}
