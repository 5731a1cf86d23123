// Reduced from stb_dxt.h, by Fabian Giesen and Sean Barrett, which is in the public domain.
// clang-22 -O2 -g -fPIC -fsemantic-interposition   (x86-64)
// After InstCombine, `mask` shows 240 in the last loop, and so lacks bits that an earlier turn set.
// Right: 0, 12, 60, 252 and so on after the shift, since each turn sets both low bits.
unsigned int stb__MatchColorsBlock(unsigned char *block, unsigned char *color) {
  unsigned int mask = 0;
  int dirb = color[0 * 4 + 2];
  int dots[16];
  int stops[4];
  int i;
  int c0Point;
  for (i = 0; i < 16; i++)
    dots[i] = dirb;
  for (i = 0; i < 4; i++)
    stops[i] = color[0];
  c0Point = (stops[1]);
  for (i = 15; i >= 0; i--) {
    int dot = dots[i] * 2;
    mask <<= 2;
    mask |= (dot < c0Point) ? 1 : 3;
    mask |= (dot) ? 2 : 0;
  }
  return mask;
}
unsigned char block[64];
int main(void) {
  return stb__MatchColorsBlock(block, block + 8) == 0;
}
