// Selection turns the choice into a branch, whose phi takes over without the record's reference.
volatile float port = 1.5f;
__attribute__((noinline, weak)) void show(float value) {}
__attribute__((noinline, weak)) float pick(int mode, float low, float high) {
  float chosen = mode & 4 ? low : high;
  show(chosen);
  return chosen; /* STOP chosen: 1.5 */
}
int main(void) { return pick(4, port, port * 2) > 2; }
