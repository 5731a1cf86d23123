volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
__attribute__((noinline, weak)) int mean(int sum, int count) {
  int average = 0;
  if (count) average = sum / count;
  show(1);
  show(2); /* STOP average: <optimized out> */
  return sum + count;
}
int main(void) { return mean(9, 0) != 9; }
