// Only one member has a location, which is a floating-point constant.
struct point { float x, y; };
volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
__attribute__((noinline, weak)) void place(int column) {
  struct point at = {column * 0.5F, 2.5F};
  show(1); /* STOP at.x: <optimized out> */
  show(2); /* STOP at.y: 2.5 */
}
int main(void) { place(3); return 0; }
