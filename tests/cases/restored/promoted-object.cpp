// `counter` and `total` live in registers, so the inlined functions' pointers have no address.
volatile long port = 5;
__attribute__((noinline, weak)) void show(long value) { port = value; }
struct Counter {
  long step, count;
  void advance(long &sum) {
    show(count); /* STOP this->count: 6 */ /* STOP this->step: 5 */ /* STOP sum+0: 105 */
    sum += count += step;
  }
};
static void reset(long *member, long value) {
  show(value); /* STOP *member: 11 */
  *member += value;
}
int main() {
  Counter counter = {port, port + 1};
  long total = port + 100;
  counter.advance(total);
  reset(&counter.count, 7);
  port = total * counter.count * counter.step;
}
