volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
struct Pixel { unsigned char red; short depth; int alpha; };
__attribute__((noinline, weak)) void draw(struct Pixel pixel) { port = pixel.alpha; }
__attribute__((noinline, weak)) long shade(int level) {
  struct Pixel pixel = {level & 16, level ^ 5, level + 9};
  draw(pixel);
  show(1); /* STOP pixel.depth: 19 */ /* STOP pixel.alpha: 31 */
  return level;
}
int main(void) { return shade(22) != 22; }
