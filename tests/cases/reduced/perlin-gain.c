// Reduced from Sean Barrett's stb_perlin.h, which is in the public domain.
// clang-22 -O2 -g -fPIC -fsemantic-interposition   (x86-64)
// `gain` is spilled, and its slot is still read through rsp once the epilogue has moved that.
// Right: 0.5 throughout.
float stb_perlin_noise3_internal(float x, float y, float z, int x_wrap, int y_wrap, int z_wrap,
                                 unsigned char seed) {
  return 0;
}
float stb_perlin_fbm_noise3(float x, float y, float z, float lacunarity, float gain, int octaves) {
  int i;
  float frequency = 1.0f;
  float amplitude = 1.0f;
  float sum = 0.0f;
  for (i = 0; i < octaves; i++) {
    sum += stb_perlin_noise3_internal(x * frequency, y * frequency, z * frequency, 0, 0, 0,
                                      (unsigned char)i) *
           amplitude;
    amplitude *= gain;
  }
  return sum;
}
volatile float in = 0.3f, out;
int main(void) {
  out = stb_perlin_fbm_noise3(in, 1.7f, 2.2f, 2.0f, 0.5f, 3);
}
