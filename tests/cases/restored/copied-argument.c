// A pointer to a struct that was passed by value is that address, and not the struct's first word.
struct row { long cells[5]; };
__attribute__((noinline, weak)) void show(long value) {}
static void look(const struct row *at) {
  show(1);
  show(2); /* STOP at->cells[1]: 20 */
}
__attribute__((noinline, weak)) void take(struct row row) {
  look(&row);
  show(row.cells[2]);
}
int main(void) { take((struct row){{10, 20, 30, 40, 50}}); }
