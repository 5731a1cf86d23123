volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
__attribute__((noinline, weak)) void put(const char *text) { port = *text; }
static inline void set(const char *key) {
  put(key);
  show(1); /* STOP *key@4: "year" */
}
int main(void) {
  set("year");
  return 0;
}
