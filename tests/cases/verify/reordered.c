// Compilers run these lines early, late, merged or on paths that do not need them, so a debugger
// shows values from other lines. None of that is a wrong value.
volatile int port;
volatile int inputs[] = {3, -8, 14, 0, -1, 27};
int table[16];

__attribute__((noinline)) int scheduled(int a, int b, int c) {
  int product = a * b;
  product = product * c;
  int sum = table[a & 15];
  sum = sum + table[b & 15];
  a = a + 7;
  int mixed = table[c & 15] ^ a;
  b = mixed - 1;
  return product + sum + mixed * b;
}

__attribute__((noinline)) int speculated(int x, int y) {
  int result = y;
  if (x > 0) {
    int doubled = x * 2;
    result = doubled + y;
  }
  x = result ^ 5;
  return x + result;
}

__attribute__((noinline)) int sunk(int x, int y) {
  int late = x * y + 3;
  x = x + 1;
  port = x;
  if (y & 1)
    return late;
  return x;
}

static int clamp(int value, int limit) {
  if (value > limit)
    value = limit;
  if (value < -limit)
    value = -limit;
  return value;
}

__attribute__((noinline)) int hoisted(int count, int scale) {
  int total = 0;
  for (int i = 0; i < count; i++) {
    int factor = scale * scale + 1;
    if (inputs[i] & 1)
      total += factor;
    port = clamp(total, 40);
  }
  return total;
}

__attribute__((noinline)) double scaled(double x, float y) {
  double third = x / 3;
  float half = y * 0.5f;
  x = third * 1.1 + half;
  return x * x;
}

int emitted;
__attribute__((noinline, weak)) void emit(int value) { emitted += value + 1; }

// gcc leaves one call of emit(0) for both lines.
__attribute__((noinline)) int merged(int x) {
  emit(x);
  if (x < 0) {
    emit(0);
    return x;
  }
  emit(7);
  if (x != 14)
    emit(0);
  return x;
}

int main(void) {
  for (int i = 0; i < 5; i++) {
    table[i] = scheduled(inputs[i], inputs[i + 1], i);
    port = speculated(inputs[i], i);
    port = sunk(inputs[i], inputs[i + 1]);
    port = hoisted(i + 1, inputs[i]);
    port = merged(inputs[i]);
    port = scaled(inputs[i], i);
  }
  return 0;
}
