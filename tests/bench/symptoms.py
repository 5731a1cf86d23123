#!/usr/bin/python3
"""Measures the commands that start from a symptom, in CPU seconds, on Debian's libstb-dev.

blame:  `verify --blame` beside a plain `verify`.
hot:    `verify -p` on a test that runs for about a second, nearly all of it in the chosen file.
reduce: how small and how soon. Ten minutes of two cores are 1,200 CPU seconds.
"""

import argparse
import contextlib
import ctypes
import json
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

from verify_sweep import DWARFCOV, print_row

PR_SET_CHILD_SUBREAPER = 36

SOURCES = {
    "perlin.c": """#define STB_PERLIN_IMPLEMENTATION
#include <stb/stb_perlin.h>
volatile float in = 0.3f, out;
int main(void) { out = stb_perlin_fbm_noise3(in, 1.7f, 2.2f, 2.0f, 0.5f, 3); }
""",
    "dxt.c": """#include <string.h>
#define STB_DXT_IMPLEMENTATION
#include <stb/stb_dxt.h>
unsigned char block[64];
int main(void) {
  for (int i = 0; i < 64; i++)
    block[i] = i * 37 + 11;
  return stb__MatchColorsBlock(block, block + 8) == 0;
}
""",
    "lexer.c": r"""#define STB_C_LEXER_IMPLEMENTATION
#include <stb/stb_c_lexer.h>
char text[] = "int a = 'b' + 1.5; f(\"x\\n\") <<= 0x1f; // c\n";
char store[64];
int main(void) {
  stb_lexer lexer;
  stb_c_lexer_init(&lexer, text, text + sizeof text - 1, store, sizeof store);
  while (stb_c_lexer_get_token(&lexer))
    ;
}
""",
    "test.c": """#include <stb/stb_dxt.h>
int main(void) {
  unsigned char block[64], out[16];
  for (unsigned turn = 0, seed = 1; turn < 2000000; turn++) {
    for (int i = 0; i < 64; i++)
      block[i] = (seed = seed * 1103515245 + 12345) >> 24;
    stb_compress_dxt_block(out, block, 1, STB_DXT_NORMAL);
  }
}
"""}


def timed(folder: Path, *command: object) -> tuple[float, str]:
    """CPU seconds and output. We adopt orphans, or a sandbox's processes would not count."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = subprocess.run([str(word) for word in command], cwd=folder, capture_output=True,
                            text=True, timeout=7200)
    if result.returncode not in (0, 1):
        sys.exit(f"{command} failed:\n{result.stderr}")
    with contextlib.suppress(ChildProcessError):
        while os.wait():
            pass
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, result.stdout


def blame(folder: Path) -> None:
    print_row("program", "verify", "--blame", "times")
    for source in ("perlin.c", "dxt.c", "lexer.c"):
        command = [DWARFCOV, "verify", source, "--variants", "stock"]
        plain, blaming = (min(timed(folder, *command, *option)[0] for _ in range(2))
                          for option in ([], ["--blame"]))
        print_row(source, f"{plain:.2f}", f"{blaming:.2f}", f"{blaming / plain:.2f}")


def hot(folder: Path) -> None:
    (folder / "compress.c").write_text("#include <string.h>\n#define STB_DXT_IMPLEMENTATION\n" +
                                       Path("/usr/include/stb/stb_dxt.h").read_text())
    commands = {name: ["clang-22", "-O2", "-g", "-c", name] for name in ("compress.c", "test.c")}
    (folder / "compile_commands.json").write_text(json.dumps(
        [{"directory": str(folder), "file": name, "arguments": words}
         for name, words in commands.items()]))
    for words in (*commands.values(), ["clang-22", "compress.o", "test.o", "-lm", "-o", "test"]):
        timed(folder, *words)
    alone, _ = timed(folder, "./test")
    seconds, output = timed(folder, DWARFCOV, "verify", "-p", ".", "compress.c", "--variants",
                            "stock,best", "--timeout", 60, "--format", "json")
    print_row("the test", "verify -p", "times", "calls checked")
    calls = (f"{each['name']} {each['checked_calls']}"
             for each in json.loads(output)["hot_functions"])
    print_row(f"{alone:.2f}", f"{seconds:.1f}", f"{seconds / alone:.0f}", ", ".join(calls))


def reduce(folder: Path) -> None:
    print_row("source", "symptom", "variable", "lines", "CPU seconds")
    for case in (("lexer.c", "--lost", "stb__clex_parse_string:delim"),
                 ("lexer.c", "--wrong", "stb__clex_parse_string:p"),
                 ("dxt.c", "--wrong", "stb__MatchColorsBlock:mask"),
                 ("perlin.c", "--wrong", "stb_perlin_fbm_noise3:gain")):
        source, symptom, variable = case
        out = folder / (source + symptom)
        seconds, _ = timed(folder, DWARFCOV, "reduce", source, symptom, "--variable", variable,
                           "--jobs", 2, "--out", out)
        print_row(*case, (out / "reduced.c").read_text().count("\n"), f"{seconds:.0f}")


def main() -> None:
    parts = {part.__name__: part for part in (blame, hot, reduce)}
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    chosen = parser.parse_args().parts
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    with tempfile.TemporaryDirectory() as folder:
        for name, text in SOURCES.items():
            Path(folder, name).write_text(text)
        for name in chosen:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
