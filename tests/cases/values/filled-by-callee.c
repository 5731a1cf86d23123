volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
struct Rec { long id, size, used; };
__attribute__((noinline)) void load(struct Rec *rec) { *rec = (struct Rec){42, 43, port}; }
__attribute__((noinline)) long reload(struct Rec rec) {
  struct Rec other = {0};
  rec.id = 7;
  load(&rec);
  load(&other);
  show(1); /* STOP rec.id: 42 */ /* STOP other.size: 43 */
  return rec.id + other.size;
}
int main(void) { return reload((struct Rec){port, 8, 0}) != 85; }
