// At each stop the variable's register has been overwritten, or it never had one.
struct box { int width, height; short depth; };
volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
__attribute__((noinline, weak)) int open_port(void) { return port; }
__attribute__((noinline, weak)) void loaded(struct box *box, float *area) {
  int width = box->width;
  *area = width * 100 + 1;
  show(1); /* STOP width: 6 */
  show((long)box);
}
__attribute__((noinline, weak)) void folded(struct box *box, int margin) {
  int height = box->height;
  margin *= height;
  show(margin); /* STOP height: 7 */
  show(2);
}
__attribute__((noinline, weak)) long widened(struct box *box) {
  short depth = box->depth;
  long wide = depth;
  show(1);
  show(2); /* STOP depth: -8 */
  return wide;
}
__attribute__((noinline, weak)) int tested(void) {
  int error = open_port();
  if (error != 2)
    return 1;
  show(1);
  show(2); /* STOP error: 2 */
  return 0;
}
__attribute__((noinline, weak)) void chosen(void) {
  int kind = open_port();
  switch (kind) {
  case 1: port = 10; break;
  case 2:
    open_port();
    show(3); /* STOP kind: 2 */
    port = 0;
    break;
  case 3: port += 2; break;
  case 4: port ^= 9; break;
  case 5: port *= 3; break;
  }
}
int main(void) {
  struct box box = {6, 7, -8};
  float area;
  loaded(&box, &area);
  folded(&box, 3);
  widened(&box);
  tested();
  chosen();
  return 0;
}
