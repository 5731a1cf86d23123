// Everyday kernels, whose arguments and loop counters are in scalar registers.
#define THREAD ((int)__builtin_amdgcn_workitem_id_x())
#define GROUP ((int)__builtin_amdgcn_workgroup_id_x())

kernel void saxpy(global float *y, global const float *x, float a, int n) {
  int i = GROUP * 256 + THREAD;
  if (i < n)
    y[i] += a * x[i];
}

kernel void multiply(global float *c, global const float *a, global const float *b, int n) {
  int row = GROUP, column = THREAD;
  float sum = 0;
  for (int k = 0; k < n; ++k) {
    float left = a[row * n + k], right = b[k * n + column];
    sum += left * right;
  }
  c[row * n + column] = sum;
}

kernel void blur(global float *out, global const float *in, constant float *weights, int width,
                 int height, int radius) {
  int x = THREAD, y = GROUP, side = 2 * radius + 1;
  float sum = 0;
  for (int dy = -radius; dy <= radius; ++dy) {
    int line = y + dy;
    if (line < 0 || line >= height)
      continue;
    for (int dx = -radius; dx <= radius; ++dx) {
      float weight = weights[(dy + radius) * side + dx + radius];
      if (x + dx >= 0 && x + dx < width)
        sum += weight * in[line * width + x + dx];
    }
  }
  out[y * width + x] = sum;
}

kernel void reduce(global int *sums, global const int *in, local int *partial, int size) {
  int thread = THREAD, first = GROUP * size;
  partial[thread] = in[first + thread];
  for (int stride = size / 2; stride > 0; stride /= 2) {
    __builtin_amdgcn_s_barrier();
    if (thread < stride)
      partial[thread] += partial[thread + stride];
  }
  if (thread == 0)
    sums[GROUP] = partial[0];
}

float potential(float distance, float charge);

kernel void field(global float *out, constant float4 *atoms, int count, float spacing) {
  float x = spacing * THREAD, y = spacing * GROUP, energy = 0;
  for (int index = 0; index < count; ++index) {
    float4 atom = atoms[index];
    float dx = x - atom.x, dy = y - atom.y;
    energy += potential(dx * dx + dy * dy + atom.z * atom.z, atom.w);
  }
  out[GROUP * 256 + THREAD] = energy;
}
