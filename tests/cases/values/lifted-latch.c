// Loop rotation runs the last assignment of each turn before the test that leaves the loop.
volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
__attribute__((noinline, weak)) void find(const int *keys) {
  int index = 0;
  do {
    port = 1;
    if (keys[index] == 7)
      break;
    index++;
  } while (1);
  show(1); /* STOP index: 2 */
  show(2);
}
int main(void) {
  int keys[] = {5, 6, 7};
  find(keys);
  return 0;
}
