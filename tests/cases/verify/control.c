// Calls that do not nest plainly: recursion, tail calls, callbacks from the C library, longjmp, a
// signal handler, and a callee that assigns its caller's variable.
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

volatile int port;
static jmp_buf escape;

static int by_value(const void *left, const void *right) {
  int a = *(const int *)left;
  int b = *(const int *)right;
  return (a > b) - (a < b);
}

__attribute__((noinline)) int fibonacci(int n) {
  if (n < 2)
    return n;
  int first = fibonacci(n - 1);
  return first + fibonacci(n - 2);
}

__attribute__((noinline)) int divisor(int a, int b) { return b == 0 ? a : divisor(b, a % b); }

static void count_down(int *steps, int depth) {
  *steps += 2;
  port = *steps;
  if (depth > 0)
    count_down(steps, depth - 1);
  *steps -= 1;
}

__attribute__((noinline)) int sum(int count, ...) {
  va_list list;
  va_start(list, count);
  int total = 0;
  while (count-- > 0)
    total += va_arg(list, int);
  va_end(list);
  return total;
}

__attribute__((noinline)) void dive(int depth) {
  int mark = depth * 11;
  if (depth == 0)
    longjmp(escape, 1);
  dive(depth - 1);
  port = mark;
}

static void on_signal(int number) { port = number; }

int main(int argc, char **argv) {
  static int numbers[] = {5, -2, 9, 0, 3};
  int size = argc > 1 ? atoi(argv[1]) : 5;
  qsort(numbers, 5, sizeof numbers[0], by_value);
  int steps = 0;
  count_down(&steps, size);
  signal(SIGUSR1, on_signal);
  raise(SIGUSR1);
  printf("%d %d %d %d\n", fibonacci(size), divisor(size * 12, 18), steps, sum(3, size, 2, 3));
  if (!setjmp(escape))
    dive(3);
  return 7;
}
