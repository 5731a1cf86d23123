// Nothing calls `on_event` by its name, so every caller passes the argument that it ignores.
volatile long port;
void on_event(long event, long context) {
  port = event; /* STOP context: 42 */
}
void (*volatile handler)(long, long) = on_event;
int main(void) { handler(1, 42); }
