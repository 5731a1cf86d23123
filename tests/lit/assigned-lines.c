// The lines on which a variable has no value yet, from the front end's IR.
// RUN: %clang stock -fpass-plugin=%plugin -Xclang -mllvm -Xclang -dwarfcov-assigned-lines=%t -c %s -o %t.o
// RUN: FileCheck %s --match-full-lines --implicit-check-not={{.}} < %t
// RUN: %clang stock -fpass-plugin=%plugin -Xclang -mllvm -Xclang -dwarfcov-assigned-lines=%t -O0 -c %s -o %t.O0.o
// RUN: FileCheck %s --match-full-lines --implicit-check-not={{.}} < %t
//
// Looking changes nothing.
// RUN: %clang stock -c %s -o %t.plain.o
// RUN: cmp %t.o %t.plain.o

void fill(int *);
int tick(int);

int both_branches(int n) {
  // CHECK: both_branches sign [[#@LINE+1]] [[#@LINE+2]] [[#@LINE+3]] [[#@LINE+5]]
  int sign;
  if (n < 0)
    sign = -1;
  else
    sign = 1;
  return tick(sign);
}

int one_branch(int n) {
  // CHECK: one_branch maybe [[#@LINE+1]] [[#@LINE+2]] [[#@LINE+3]] [[#@LINE+4]] [[#@LINE+5]]
  int maybe;
  if (n)
    maybe = tick(n);
  tick(0);
  maybe = 1;
  return maybe;
}

int through_pointer(void) {
  int initialized = tick(1);
  // CHECK: through_pointer out [[#@LINE+1]] [[#@LINE+2]] [[#@LINE+3]]
  int out[2];
  tick(initialized);
  fill(&out[1]);
  return out[1];
}
