// InstCombine folds `row` into the address that is read. Its record is right, and must stay.
long cells[9] = {1, 2, 3, 4, 5};
__attribute__((noinline, weak)) void show(long value) {}
__attribute__((noinline, weak)) long peek(long *table) {
  long *row = table + 2;
  show(row[1]); /* STOP *row: 3 */
  return table[0];
}
int main(void) { return peek(cells) != 1; }
