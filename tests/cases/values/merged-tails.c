// Both failures of each function end in the same calls, of which the back end keeps one copy.
// The program's number of arguments chooses which one crashes.
#include <stdlib.h>
volatile int port = 40;
__attribute__((noinline, weak)) int first(void) { return port + 1; }
__attribute__((noinline, weak)) int second(void) { return port + 2; }
__attribute__((noinline, weak)) void flush(int how) { if (how == 5) abort(); }
__attribute__((noinline, weak, noreturn)) void quit(int code) { exit(code); }

__attribute__((noinline, weak)) void route(int kind, int stage) {
  if (kind == 1) {
    first();
    flush(4);
    stage = 7;
    flush(5);
    quit(1);
  }
  if (kind == 2) {
    second();
    flush(4);
    stage = 9;
    flush(5);
    quit(1);
  }
}

static inline __attribute__((always_inline)) void reject(int code) {
  flush(5);
  quit(code);
}
__attribute__((noinline, weak)) void check(int kind) {
  if (kind == 3)
    reject(first());
  if (kind == 4)
    reject(second());
}

int main(int count, char **words) {
  route(count, 0);
  check(count);
}
