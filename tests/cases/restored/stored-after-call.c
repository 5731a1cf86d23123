// The record of the store follows the first call, and is no late copy of the one that precedes it.
struct row { long cells[5]; };
volatile long port;
__attribute__((noinline)) void show(long value) { port = value; }
__attribute__((noinline)) void touch(void *row) { show(77); }
__attribute__((noinline)) void fill(struct row *row) {
  for (int at = 0; at < 5; at++)
    row->cells[at] = port + at + 40;
}
int main(void) {
  struct row row;
  fill(&row);
  show(0); /* STOP row.cells[0]: 40 */
  row.cells[0] = 9;
  touch(&row);
  show(1);
}
