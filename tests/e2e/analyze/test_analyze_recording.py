"""A binary's result is recorded for a commit, and reads back as that of sources does."""

import json

import pytest

from binaries import CLANG, totals_of


def git(shop, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    return shop.run("git", *identity, *arguments, env=shop.dwarfcov.env).stdout.strip()


def test_nothing_is_recorded_unless_asked(shop):
    shop.program(CLANG)
    result = shop.dwarfcov.json("analyze", "program")
    assert (result["project"], result["series"], result["commit"]) == (
        "project", "program", "worktree")
    shop.dwarfcov("analyze", "program", "--commit", "c1", "--no-record")
    assert not list(shop.dwarfcov.home.glob("**/*.db"))


def test_the_result_is_the_same_whether_or_not_it_is_recorded(shop):
    shop.program(CLANG)
    (variant,) = shop.dwarfcov.json("analyze", "program")["variants"]
    assert int(variant["sizes"]["code_bytes"]) > 0
    assert [variant] == shop.dwarfcov.json("analyze", "program", "--record")["variants"]


@pytest.mark.parametrize("remote", [False, True])
def test_history(shop, serve, remote):
    dwarfcov = shop.dwarfcov
    where = ["--server", serve().address] if remote else ["--db", "results.db"]
    totals = []
    for commit, parent, flags in [("c1", "", []), ("c2", "c1", ["-fno-var-tracking"])]:
        totals.append(shop.totals(shop.program("gcc", *flags), "--commit", commit,
                                  "--parent", parent, *where))

    assert totals_of(dwarfcov.json("show", "c1", *where)["run"]) == totals[0]
    points = dwarfcov.json("trend", *where)["points"]
    assert [(point["commit"], int(point["totals"]["covered_bytes"]), point["changes"])
            for point in points] == [("c1", totals[0]["covered_bytes"], []),
                                     ("c2", totals[1]["covered_bytes"], ["flags"])]
    comparison = dwarfcov.json("compare", "c1", "c2", "--max-drop", "1", *where, code=1)
    assert comparison["comparison"]["same_code"]
    dwarfcov("compare", "c2", "c1", "--max-drop", "1", *where)


def test_a_filter_narrows_what_is_printed_but_not_what_is_recorded(shop):
    whole = shop.totals(shop.program(CLANG))
    assert shop.totals("program", "--record", "--function", "scale")["source_variables"] == 4
    assert totals_of(shop.dwarfcov.json("show")["run"]) == whole
    assert "4 variable instances under stock" in shop.dwarfcov("show", "--function", "scale").stdout


def test_the_peers_format_can_be_printed_while_recording(shop):
    whole = shop.totals(shop.program(CLANG))
    printed = shop.dwarfcov("analyze", "program", "--record", "--format", "llvm-statistics")
    assert json.loads(printed.stdout)["version"] == 9
    assert totals_of(shop.dwarfcov.json("show")["run"]) == whole


def test_filters(shop):
    shop.write("lib/deep/a.cpp", "namespace ns { int f(int x, int y) { return x * y; }\n"
               "int f(long z) { return z; } }\nstruct S { int operator[](int at); };\n"
               "int S::operator[](int at) { return at; }\n")
    shop.run(CLANG, "-O2", "-g", "-c", "lib/deep/a.cpp", "packaging.c")

    def names(*options):
        return sorted(row["variable"] for row in shop.rows("a.o", "packaging.o", *options))

    assert names("--path", "lib") == names("--path", "*.cpp") == ["at", "this", "x", "y", "z"]
    assert names("--path", "li") == []
    assert names("--function", "ns::f") == ["x", "y", "z"]
    assert names("--function", "ns::f(long)") == names("--function", "_ZN2ns1fEl") == ["z"]
    assert names("--function", "S::operator[]", "--variable", "a?") == ["at"]
    assert names("--variable", "s*") == ["spare", "sum"]


def test_show_prints_a_variables_lines_as_they_were_in_that_commit(shop):
    source = shop.case("unresolvable-entry-value.c")
    text = (shop.folder / source).read_text()
    shop.write(source, "\ufeff" + text.replace("\n", "\r\n"))
    git(shop, "init", "-q")
    git(shop, "add", source)
    git(shop, "commit", "-qm", "first")
    shop.program(CLANG, sources=[source])
    shop.dwarfcov("analyze", "program", "--record")
    shop.write(source, "// All new.\n" * 9)
    git(shop, "commit", "-qam", "second")

    shown = shop.dwarfcov("show", "HEAD~1", "--variable", "request").stdout
    table = shown.split("request in handle, unresolvable-entry-value.c:3\n")[1]
    assert [" ".join(line.split()) for line in table.splitlines()] == [
        "line available location source",
        "3 yes rdi __attribute__((noinline)) void handle(long request) {",
        "4 yes rdi emit(request);",
        "5 no unresolved entry value of rdi port = -1; /* STOP request: 31 */",
        "6 no unresolved entry value of rdi }"]
