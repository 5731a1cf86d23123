// One path knows that `grow` gets no block, so jump threading leads it around the records.
volatile long port = 2;
long heap[9];
__attribute__((noinline, weak)) long *resize(long *old, long bytes) { return heap + 2; }
static void grow(long **list, int more, int item_bytes) {
  long count = *list ? 2 * (*list)[-2] + more : more + 1;
  long *block = resize(*list ? *list - 2 : 0, item_bytes * count + 16); /* STOP item_bytes: 8 */
  if (!*list)
    block[1] = 0;
  *list = block + 2;
  (*list)[-2] = count;
}
__attribute__((noinline, weak)) void push(long **lists, int count) {
  for (int at = 0; at < count; at++) {
    long **list = &lists[at & port];
    if (*list && (*list)[-1] == 2 * count)
      (*list)[-1] = count;
    if (!*list || (*list)[-1] + 1 >= (*list)[-2])
      grow(list, 1, 8);
    (*list)[(*list)[-1]++] = at;
  }
}
int main(void) {
  long *lists[3] = {0};
  push(lists, 1);
}
