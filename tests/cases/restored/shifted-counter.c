// Strength reduction counts `depth + 1`. The first `depth` is overwritten, and is not needed.
volatile int port = 3;
__attribute__((noinline, weak)) int show(int value) { return value; }
__attribute__((noinline, weak)) void descend(int depth) {
  for (; depth != 17; depth++) {
    show(0);
    show(depth + 1); /* STOP depth: 3 */
  }
}
int main(void) { descend(port); }
