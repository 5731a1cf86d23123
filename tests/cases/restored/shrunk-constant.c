// InstCombine sinks `wide` to its user, cuts its constant to the 32 bits in use, and deletes it.
volatile int port = 3;
__attribute__((noinline, weak)) unsigned show(unsigned value) { return value; }
__attribute__((noinline, weak)) unsigned low_half(int start, unsigned long key) {
  unsigned long wide = (unsigned long)start - 5412179;
  if (show(1))
    show(2);
  show(3); /* STOP (long)wide: -5412176 */
  return show(wide ^ key) + start;
}
int main(void) { return low_half(port, 1) == 0; }
