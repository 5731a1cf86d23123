// `shard` has a place where its line starts, and none during the call that crashes.
#include <stdlib.h>
#define APART __attribute__((noinline))
volatile int sink;
APART void poke(volatile char *p) { *p = 1; }
static inline void decode(char *p, int depth) {
  poke(p);
  sink += depth;
}
APART void parse(char *p, int n) {
  sink = n;
  decode(p, sink);
  sink++;
}
int main(int argc, char **argv) {
  char *p = argv[argc];
  for (int i = 0; i < argc; i++) {
    int shard = rand();
    parse(p, shard / argc);
  }
  return 0;
}
