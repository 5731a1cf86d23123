volatile int port;
__attribute__((noinline, weak)) void show(long v) { port = v; }
struct Rec { long id, size, used; };
__attribute__((noinline)) long grow(struct Rec rec) {
  rec.size = 64;
  show(1); /* STOP rec.size: 64 */ /* STOP rec.id: 7 */
  return rec.size + rec.id + rec.used;
}
int main(void) { return grow((struct Rec){port + 7, 8, 0}) != 71; }
