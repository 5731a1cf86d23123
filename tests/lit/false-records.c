// Records that would show a wrong value. Each is there under `backup`, and `best` withdraws it.
// RUN: %clang backup --target=i686-linux-gnu -c "%s" -o "%t.backup"
// RUN: %clang best --target=i686-linux-gnu -c "%s" -o "%t.best"

// HAS:       DW_OP_
// LACKS:     DW_TAG_variable
// LACKS-NOT: DW_OP_

unsigned ext(unsigned, unsigned);

// DWARF compares with the sign.
// RUN: %locations below "%t.backup" | FileCheck "%s" --check-prefix=HAS
// RUN: %locations below "%t.best" | FileCheck "%s" --check-prefix=LACKS
unsigned compared(unsigned a, unsigned b) {
  a = ext(a, 0);
  b = ext(b, 0);
  int below = a < b;
  return ext(a, b) + 1;
}

// x87 spills the float as a double.
// RUN: %locations narrow "%t.backup" | FileCheck "%s" --check-prefix=WIDENED-OFF
// RUN: %locations narrow "%t.best" | FileCheck "%s" --check-prefix=WIDENED-ON
// WIDENED-OFF:    ESP
// WIDENED-ON:     DW_TAG_variable
// WIDENED-ON-NOT: ESP
unsigned widened(double wide) {
  float narrow = (float)wide + 64.0f;
  ext(1, narrow * 4);
  return ext(2, (double)narrow + 231.0) + 1;
}
