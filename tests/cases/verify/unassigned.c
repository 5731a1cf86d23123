// Variables that have no value yet, or whose value comes from an address, the heap's garbage or the
// clock, differ between builds. None of that is a wrong value.
#include <stdint.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

volatile long port;
volatile int three = 3;
static int global;

struct record {
  int filled;
  int never_filled;
  unsigned flag : 1;
  unsigned spare : 7;
};

__attribute__((noinline, weak)) void fill(struct record *record, int value) {
  record->filled = value;
  record->flag = 1;
}

__attribute__((noinline)) int sometimes(int x) {
  int maybe;
  if (x > 1)
    maybe = x * three;
  port = x;
  if (x > 1)
    return maybe;
  return 0;
}

__attribute__((noinline)) int in_a_loop(int count) {
  int total = 0;
  for (int i = 0; i < count; i++) {
    int fresh;
    if (i == 0)
      fresh = three;
    port = i;
    if (i == 0)
      total += fresh;
  }
  return total;
}

__attribute__((noinline)) int partly(int x) {
  struct record record;
  port = x;
  fill(&record, x);
  struct record copy = record;
  port = copy.flag;
  return copy.filled;
}

__attribute__((noinline)) void addresses(void) {
  int local = three;
  struct record *heap = malloc(sizeof *heap);
  fill(heap, local);
  struct record from_heap = *heap;
  uintptr_t of_stack = (uintptr_t)&local;
  uintptr_t of_global = (uintptr_t)&global;
  uintptr_t of_code = (uintptr_t)&sometimes;
  unsigned hash = (uintptr_t)heap >> 4;
  port = of_stack;
  port = of_global + of_code;
  port = hash + from_heap.filled;
  free(heap);
}

__attribute__((noinline)) void clocks(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  long nanoseconds = now.tv_nsec;
  srand(time(NULL));
  int die = rand() % 6;
  int process = getpid();
  port = nanoseconds + process;
  port = die;
}

int main(void) {
  for (int i = 0; i < three; i++)
    port = sometimes(i) + in_a_loop(i + 1) + partly(i);
  addresses();
  clocks();
  return 0;
}
