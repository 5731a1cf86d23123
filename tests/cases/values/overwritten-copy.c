// Memory no longer has what `width` was loaded from. The right value is 6 at each stop.
struct box { int width; };
volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
__attribute__((noinline, weak)) void reset(struct box *box) { box->width = 0; }
__attribute__((noinline, weak)) void by_store(struct box *box, int *other) {
  int width = box->width;
  *other = width * 100;
  show(1); /* STOP width: <optimized out> */
  show((long)box);
}
__attribute__((noinline, weak)) void by_call(struct box *box) {
  int width = box->width;
  port = width * 100;
  reset(box);
  show(1); /* STOP width: <optimized out> */
  show((long)box);
}
__attribute__((noinline, weak)) void by_later_turn(struct box *box, int *other, int turns) {
  int width = box->width;
  int product = width * 100;
#pragma clang loop unroll(disable) vectorize(disable)
  do
    *other++ = product; /* STOP width: <optimized out> */
  while (--turns);
  show((long)box);
}
int main(void) {
  struct box boxes[] = {{6}, {6}, {6}};
  by_store(&boxes[0], &boxes[0].width);
  by_call(&boxes[1]);
  by_later_turn(&boxes[2], &boxes[2].width, 1);
  return 0;
}
