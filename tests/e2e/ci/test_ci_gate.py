"""What passes the gate and what does not, in the store and between saved files."""

import pytest

from sources import KEPT, LOST, function

BULK = "".join(function(f"bulk{i}") for i in range(20))


def measure(dwarfcov, commit, files, *flags):
    for name, text in files.items():
        dwarfcov.write(name, text)
    dwarfcov("measure", *files, "--variants", "stock", "--commit", commit, "--", *flags)
    dwarfcov("save", f"{commit}.dwarfcov", "--commit", commit)


@pytest.fixture(params=["store", "files"])
def compare(dwarfcov, request):
    def call(*options, code=0):
        names = ["base", "head"] if request.param == "store" else \
            ["base.dwarfcov", "head.dwarfcov", "--db", "absent.db"]
        result = dwarfcov("compare", *names, *options, code=code)
        return result.stdout + result.stderr
    return call


def test_adding_code_moving_lines_and_renaming_a_file_raise_no_alarm(dwarfcov, compare):
    measure(dwarfcov, "base", {"a.c": LOST})
    longer = LOST.replace("  sink(3);\n", "  sink(3);\n  sink(4);\n  sink(5);\n")
    measure(dwarfcov, "head", {"moved/b.c": "\n\n" + LOST.replace("work", "added") + longer})
    printed = compare("--max-drop", 0, "--max-function-drop", 0)
    assert printed.startswith("Passed") and "scope grew" in printed
    assert "2 variables matched, 2 added" in printed


def test_namesakes_stay_paired_when_files_are_renamed_or_one_is_added(dwarfcov):
    def unit(text, caller):
        return text.replace("int work", "__attribute__((noinline)) static int work") + \
            f"int {caller}(int n) {{ return work(n); }}\n"
    measure(dwarfcov, "base", {"a.c": unit(KEPT, "f"), "b.c": unit(LOST, "g")})
    measure(dwarfcov, "renamed", {"z.c": unit(KEPT, "f"), "y.c": unit(LOST, "g")})
    block = "{ int seen = sink(7);\n sink(seen);\n sink(8);\n sink(9); }\n  int seen"
    measure(dwarfcov, "added", {"a.c": unit(KEPT.replace("int seen", block), "f"),
                                "b.c": unit(LOST, "g")})
    for head in ("renamed", "added"):
        dwarfcov("compare", "base", head, "--max-drop", 0, "--max-function-drop", 0)


def test_a_limit_for_each_function_and_paths(dwarfcov, compare):
    measure(dwarfcov, "base", {"lib/a.c": KEPT, "bulk.c": BULK})
    measure(dwarfcov, "head", {"lib/a.c": LOST, "bulk.c": BULK})
    assert compare("--max-drop", 5).startswith("Passed")
    assert "Function work (lib/a.c:2) lost" in compare("--max-function-drop", 5, code=1)
    assert "Matched variables lost" in compare("--max-drop", 5, "--include", "lib", code=1)
    assert compare("--max-drop", 0, "--exclude", "lib/*.c").startswith("Passed")
    assert "leave no file" in compare("--max-drop", 0, "--include", "typo", code=2)
    assert "'typo' matches no" in compare("--include", "lib", "--include", "typo", code=2)
    assert "matches the filter" in compare("--max-drop", 0, "--path", "typo", code=2)

    dwarfcov.write("dwarfcov.toml", 'max-drop = 5\ninclude = ["lib", "*/a.c"]\n')
    compare(code=1)
    dwarfcov.write("dwarfcov.toml", "max-function-drop = 5\nadvisory = true\n")
    assert compare().startswith("REGRESSED (advisory)")


@pytest.mark.parametrize("setting, message", [
    ('include = ["src", "[a"]', '--include: bad pattern "[a"'),
    ('function = "[z-a]"', "--function: bad pattern"),
    ("max-drop = nan", "--max-drop: nan is not a number"),
    ('max_function_drop = "NaN"', "--max-function-drop: NaN is not a number"),
    ("advisory = 3", "--advisory: takes true or false, not 3"),
    ("advisory = [true, false]", "--advisory: takes true or false"),
    ('changed-functions-only = "maybe"', "--changed-functions-only: takes true or false"),
    ('report = "pdf=a.pdf"', "--report: takes FORMAT=FILE"),
    ('variants = ["stok"]', "--variants: unknown variant 'stok'"),
    ("max_drop = 1\nmax-drop = 2", "'max-drop' is set twice"),
])
def test_a_bad_value_is_named_with_its_line_before_anything_is_compiled(dwarfcov, setting, message):
    dwarfcov.write("a.c", KEPT)
    dwarfcov.write("dwarfcov.toml", f"# The gate\n{setting}\n")
    error, = dwarfcov("ci", "a.c", code=2).stderr.splitlines()
    assert f"dwarfcov.toml:2: {message}" in error


def test_a_total_does_not_hide_a_function_that_lost_everything(dwarfcov, compare):
    measure(dwarfcov, "base", {"a.c": KEPT, "bulk.c": BULK})
    hidden = KEPT.replace("int work", "__attribute__((nodebug)) int work")
    measure(dwarfcov, "head", {"a.c": hidden + "int other;\n", "bulk.c": BULK})
    printed = compare("--max-drop", 50, code=1)
    assert "Function work (a.c:2) lost everything." in printed
    assert "Matched variables lost" not in printed
    compare("--max-drop", 50, "--max-function-drop", 100)


def test_changed_functions_only(dwarfcov, compare):
    # The macro loses the variable in `work`, whose own text only moves.
    text = KEPT.replace("sink(1)", "sink(FIRST)").replace("seen + count", "LAST")
    other = KEPT.replace("work", "other")
    flags = ["-DFIRST=seen", "-DLAST=count"]
    measure(dwarfcov, "base", {"a.c": text + other}, "-DFIRST=1", "-DLAST=seen+count")
    measure(dwarfcov, "head", {"a.c": "\n" + text.replace("\n", "\r\n") + other}, *flags)
    compare("--max-drop", 0, code=1)
    compare("--max-drop", 0, "--changed-functions-only")
    measure(dwarfcov, "head", {"a.c": text + LOST.replace("work", "other")}, *flags)
    printed = compare("--max-drop", 0, "--changed-functions-only", code=1)
    assert "other" in printed and "work" not in printed


def test_a_pipeline_without_a_server_keeps_one_file(dwarfcov):
    ci = ["ci", "a.c", "--variants", "stock", "--base", "main.dwarfcov", "--save", "main.dwarfcov"]
    for number, (text, code) in enumerate([(KEPT, 4), (KEPT, 0), (LOST, 1)]):
        dwarfcov.write("a.c", text)
        dwarfcov(*ci, "--db", f"{number}.db", code=code)
    assert b"sink(seen)" not in (dwarfcov.cwd / "main.dwarfcov").read_bytes()


def test_a_file_that_is_not_a_whole_saved_run_is_named(dwarfcov):
    measure(dwarfcov, "base", {"a.c": KEPT})
    whole = (dwarfcov.cwd / "base.dwarfcov").read_bytes()
    flipped = whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:]
    for content, message in [(b"{}", "not a saved run"), (whole[:-9], "cut short or damaged"),
                             (flipped, "cut short or damaged"),
                             (whole.replace(b"format 1", b"format 2"), "newer dwarfcov")]:
        dwarfcov.write("bad.dwarfcov", content)
        error = dwarfcov("compare", "bad.dwarfcov", "base.dwarfcov", code=2).stderr
        assert "bad.dwarfcov: " in error and message in error
    assert "absent.dwarfcov" in dwarfcov("compare", "absent.dwarfcov", "base", code=2).stderr
    assert dwarfcov.json("compare", "base", "base.dwarfcov")["comparison"]["same_code"]


@pytest.mark.parametrize("others", [0, 400])
def test_the_default_verdict_does_not_depend_on_untouched_code(dwarfcov, compare, others):
    bulk = "int start;\n" + "".join(function(f"f{number}") for number in range(others))
    measure(dwarfcov, "base", {"a.c": KEPT, "bulk.c": bulk})
    measure(dwarfcov, "head", {"a.c": LOST, "bulk.c": bulk})
    # `seen` loses 3 lines. It has 4, and `count` has 6.
    assert "lost 30.00 points; the limit is 10.00" in compare("--gate", code=1)


def test_many_small_losses_add_up(dwarfcov, compare):
    def many(text):
        text = text.replace("  int seen", "  sink(0);\n" * 40 + "  int seen")
        return "".join(text.replace("work", f"f{number}") for number in range(34))
    measure(dwarfcov, "base", {"a.c": many(KEPT)})
    measure(dwarfcov, "head", {"a.c": many(LOST)})
    assert "lost 102 lines more than they gained; the limit is 100." in compare("--gate", code=1)
    compare("--gate", "--max-lost-lines", 102)


def test_added_lines_do_not_hide_lost_ones(dwarfcov, compare):
    def text(uses, last):
        lines = ["int a = g(n);", *(f"g(a + {number});" for number in range(uses)),
                 *(f"g({number});" for number in range(6)), f"return g({last});"]
        return "int g(int);\nint f(int n) {\n" + "\n".join(lines) + "\n}\n"
    measure(dwarfcov, "base", {"a.c": text(2, "a")})
    measure(dwarfcov, "head", {"a.c": text(12, "0")})
    # `a` is available on more lines than before, but no longer on the last ones.
    assert "location lost" in compare("--gate", "--variable", "a", code=1)


def test_a_deleted_variable_or_a_new_signature_is_no_loss(dwarfcov, compare):
    inline = "static inline int twice(int n) { return sink(n) * 2; }\n"
    user = "int user(int m) { return twice(m); }\n"
    measure(dwarfcov, "base", {"a.c": KEPT + inline + user})
    rewritten = "\n" + inline.replace("twice(int n)", "doubled(\nint k)").replace("(n)", "(k)")
    measure(dwarfcov, "head", {"a.c": KEPT + rewritten + user.replace("twice", "doubled")})
    assert "is identical" in compare("--gate")
    measure(dwarfcov, "head", {"a.c": KEPT.replace("int seen = ", "").replace("seen + ", "")})
    compare("--gate")


def test_code_of_system_headers_does_not_fail_a_commit(dwarfcov, compare):
    start = "#include <list>\nvoid use(int);\n"
    measure(dwarfcov, "base", {"a.cpp": start + "void f(std::list<int>::iterator &it) "
                                                "{ ++it; use(1); }\n"})
    measure(dwarfcov, "head", {"a.cpp": start + "void f(std::list<int>::iterator it) "
                                                "{ ++it; use(*it); }\n"})
    assert "system headers do not count" in compare("--gate")
    assert "operator++" in compare("--max-drop", 99, "--include", "/usr/include", code=1)


def test_settings_keep_their_digits_and_their_depth_has_a_limit(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    dwarfcov.write("dwarfcov.toml", '\ufeffmeasure = {project = "é", series = 1.10}\r\n')
    assert dwarfcov.json("measure", "a.c", "--variants", "stock")["series"] == "1.10"
    dwarfcov.write("dwarfcov.toml", "\n" + "a." * 100000 + "a = 1\n")
    assert "dwarfcov.toml:2: 100000 dots" in dwarfcov("measure", "a.c", code=2).stderr
