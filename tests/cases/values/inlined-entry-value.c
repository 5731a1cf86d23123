volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
// In an inlined frame, gdb would read the caller's register for `id` as `outer` has left it.
static inline void inner(long id) {
  long next = port + 1000;
  show(1);
  show(2); /* STOP id: <optimized out> */
  port = next;
}
__attribute__((noinline, weak)) void outer(long id) {
  inner(id);
  show(3); /* STOP id: 77 */
  port = 0;
}
int main(void) {
  long id = port + 77;
  outer(id);
  port = id;
  return 0;
}
