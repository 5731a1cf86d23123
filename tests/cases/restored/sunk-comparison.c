// CodeGenPrepare copies the comparison to the two blocks that test it, and deletes it.
volatile int port = 70;
__attribute__((noinline, weak)) int show(int value) { return value; }
__attribute__((noinline, weak)) int encode(int quality) {
  int is_coarse = quality <= 90;
  if (show(1)) /* STOP is_coarse: 1 */
    return is_coarse ? show(2) + 1 : port;
  return is_coarse ? port + 3 : show(4) + 2;
}
int main(void) { return encode(port) != 3; }
