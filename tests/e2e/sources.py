"""Small programs for the tests of the service."""


def function(name):
    """Has three variables, of which `first` is overwritten while still in scope."""
    return f"""int sink(int);
int {name}(int first, int second) {{
  int sum = sink(first) + second;
  for (; sum < 100; sum += sink(sum))
    sink(second);
  return sum;
}}
"""


# These get through the preprocessor, and then bring the compiler down. HANG needs HANG_FLAGS.
CRASH = "#pragma clang __debug parser_crash\n"
HANG = """constexpr long spin() {
  long sum = 0;
  for (long i = 0; i < 1000000000; ++i) sum += i % 7;
  return sum;
}
constexpr long value = spin();
"""
HANG_FLAGS = ["-fconstexpr-steps=2000000000"]
MEMORY_BOMB = "char bomb[1 << 28] = {[0 ... (1 << 28) - 1] = 1};\n"
OUTPUT_BOMB = '__asm__(".data; .fill 40000000, 1, 1");\n'

KEPT = """int sink(int);
int work(int count) {
  int seen = sink(count);
  sink(1);
  sink(2);
  sink(3);
  return seen + count;
}
"""
# Nothing uses `seen` after the second call any more, so nothing keeps it.
LOST = KEPT.replace("sink(1)", "sink(seen)").replace("seen + count", "count")
