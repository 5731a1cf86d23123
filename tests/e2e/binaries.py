"""Builds binaries for the tests of `analyze`, and reads its results."""

import csv
import io
from collections import Counter
from pathlib import Path

from harness import BUILD, CASES, run

CLANG = "clang-22"
# With tests/cases/packaging.c, a whole program that needs no headers and no libraries.
MAIN = """volatile long port;
struct pair { long first; int second; };
long total(const long *values, long count);
__attribute__((noinline)) long tick(long step) {
  static long calls;
  port = ++calls + step;
  return port;
}
static inline long add(struct pair pair) {
  long sum = tick(pair.first) + pair.second;
  if (sum > 3) {
    long spare = tick(sum);
    sum += tick(spare);
  }
  return sum;
}
int main(int count, char **arguments) {
  long values[4];
  const long seed = 7;
  for (int at = 0; at < count; at++) {
    struct pair pair = {tick(seed), at};
    values[at & 3] = add(pair);
  }
  return total(values, 4) + add((struct pair){port, count});
}
"""


class Workshop:
    """A folder with the two sources of a program, in which to run compilers and `analyze`."""

    def __init__(self, dwarfcov):
        self.dwarfcov = dwarfcov
        self.folder = dwarfcov.cwd
        self.write = dwarfcov.write
        self.write("main.c", MAIN)
        self.case("packaging.c")

    def case(self, name):
        return self.write(Path(name).name, (CASES / name).read_text()).name

    def run(self, *arguments, **options):
        return run(*arguments, cwd=self.folder, **options)

    def compile(self, compiler, *flags, sources=("main.c", "packaging.c")):
        self.run(compiler, "-O2", "-g", "-c", *flags, *sources)
        return [source.rsplit(".", 1)[0] + ".o" for source in sources]

    def program(self, compiler, *flags, name="program", link=(), **options):
        objects = self.compile(compiler, *flags, **options)
        self.run(compiler, "-O2", "-g", "-o", name, *flags, *link, *objects)
        return name

    def totals(self, *arguments, **options):
        return totals_of(self.dwarfcov.json("analyze", *arguments, **options))

    def rows(self, *arguments):
        return csv_rows(self.dwarfcov("analyze", "--format", "csv", *arguments).stdout)

    def variable(self, binary, name, function="*"):
        (row,) = self.rows(binary, "--variable", name, "--function", function)
        return row

    def refusal(self, *arguments):
        result = self.dwarfcov("analyze", *arguments, code=2)
        assert result.stdout == ""
        return result.stderr

    def check_against_walk(self, binary, debug_file=None):
        """Every variable has the counts that the plain walk over LLVM's DWARFDie gives it."""
        ours, walked = Counter(), Counter()
        for row in self.rows(binary):
            for column in ("instances", "scope_bytes", "covered_bytes"):
                ours[row["linkage_name"], row["variable"], row["line"], column] += row[column]
        for text in self.run(BUILD / "tests/die_walk", debug_file or binary).stdout.splitlines():
            function, name, line, scope, covered = text.split("\t")
            for column, count in (("instances", 1), ("scope_bytes", scope),
                                  ("covered_bytes", covered)):
                walked[function, name, int(line), column] += int(count)
        assert walked and not ours - walked and not walked - ours


def totals_of(result, variant="stock"):
    (totals,) = [found["totals"] for found in result["variants"] if found["name"] == variant]
    return {key: list(map(int, value)) if isinstance(value, list) else int(value)
            for key, value in totals.items()}


def csv_rows(text):
    names = ("file", "function", "linkage_name", "variable", "role")
    return [{key: value if key in names else int(value) for key, value in row.items()}
            for row in csv.DictReader(io.StringIO(text))]


def debug_file_of(binary):
    """Where Debian's -dbg package puts it."""
    build_id = run("readelf", "-n", binary).stdout.split("Build ID: ")[1].split()[0]
    return f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
