// InstCombine puts a new phi in the place of each of two. The first is merely narrower. The second
// has taken in its user, so the record that is pointed to it is wrong.
volatile unsigned char port = 200;
volatile unsigned mask = 6;
__attribute__((noinline, weak)) unsigned show(unsigned value) { return value; }
static inline int next_byte(unsigned char *at, unsigned char *end) { return at < end ? *at : show(0) ? port : 0; }
__attribute__((noinline, weak)) int narrowed(unsigned char *at, unsigned char *end) {
  int marker = next_byte(at, end);
  show(1); /* STOP marker: 9 */
  return marker == 255 ? show(2) : marker == 7;
}
__attribute__((noinline, weak)) unsigned merged(unsigned flag, unsigned key) {
  unsigned code = 0;
  if (flag)
    code = show(5);
  else
    show(6);
  show(3); // `code` is 5, and stock shows 3.
  return code ^ key;
}
int main(void) {
  unsigned char text[] = {9};
  return narrowed(text, text + 1) + merged(1, mask) == 0;
}
