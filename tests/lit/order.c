// Passes that move instructions leave records on the wrong side of them.

unsigned ext(unsigned, unsigned);

// Instruction selection puts the record of `small = masked` after the call. Until then, stock
// shows the incoming value.
// RUN: %clang best --target=x86_64-linux-gnu %machine-ir "%s" -o - | FileCheck "%s" --check-prefix=LATE-ON
// RUN: %clang stock --target=x86_64-linux-gnu -S "%s" -o - | FileCheck "%s" --check-prefix=LATE-OFF

// LATE-ON:        [[SMALL:![0-9]+]] = !DILocalVariable(name: "small"
// LATE-ON:        DBG_VALUE $noreg, $noreg, [[SMALL]],
// LATE-ON:        CALL64pcrel32 {{.*}}@ext
// LATE-OFF-LABEL: late_record:
// LATE-OFF-NOT:   late_record:small <- undef
// LATE-OFF:       call{{.*}} ext
unsigned late_record(signed char small) {
  unsigned short masked = (unsigned)small ^ 1194;
  if (small & 1) {
    small = masked;
    small = ext(5, 6);
  }
  return masked & 4095;
}
