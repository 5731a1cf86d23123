"""`dwarfcov ci` gates on what ships: the build's own compile, or its binaries."""

import json
import os
import shutil

import pytest

from harness import OLD_CLANG, count, run, variants_of
from sources import KEPT, LOST, function

CI = ["ci", "-p", ".", "--variants", "stock"]


def commit_build(dwarfcov, **commands):
    """Each keyword names a source, and gives its compiler and flags."""
    dwarfcov.write("compile_commands.json", json.dumps(
        [{"directory": ".", "file": f"{name}.c", "command": f"{command} -c {name}.c"}
         for name, command in commands.items()]))
    return dwarfcov.commit("A step")


@pytest.fixture
def two_units(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    dwarfcov.write("b.c", function("other"))


@pytest.mark.parametrize("command", ["gcc -g", "gcc -O2 -g -fipa-pta", f"{OLD_CLANG} -Os -g"])
def test_the_variant_build_has_the_figures_of_the_build_s_object(dwarfcov, command):
    dwarfcov.write("a.c", "#include <stdio.h>\n" + LOST)
    commit_build(dwarfcov, a=command)
    run(*command.split(), "-c", "a.c", "-o", "../a.o", cwd=dwarfcov.cwd)
    built = variants_of(dwarfcov.json("analyze", "../a.o"))["stock"]
    measured = variants_of(dwarfcov.json("measure", "-p", ".", "--variants", "best"))["build"]
    assert (measured["totals"], measured["code_digest"]) == (built["totals"], built["code_digest"])


def test_stock_s_compile_is_not_made_twice(dwarfcov):
    dwarfcov.write("a.c", KEPT + "const char *when(void) { return __TIME__; }\n")
    commit_build(dwarfcov, a="clang-22 -O2 -g")
    stock, build = dwarfcov.json("measure", "-p", ".", "--variants", "stock")["variants"]
    assert build == {**stock, "name": "build", "debug_only": False}


@pytest.mark.parametrize("flag", ["", "-g0", "-g1"])
@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_a_unit_that_loses_its_debug_info_fails(dwarfcov, two_units, compiler, flag):
    commit_build(dwarfcov, a=f"{compiler} -O2 -g", b=f"{compiler} -O2 -g")
    dwarfcov(*CI, code=4)
    dwarfcov.write("b.c", function("other") + function("more"))
    commit_build(dwarfcov, a=f"{compiler} -O2 {flag}", b=f"{compiler} -O2 -g")
    assert "Function work (a.c:2) lost everything." in dwarfcov(*CI, code=1).stdout


def test_stock_is_compared_where_the_build_gives_nothing_to_compare(dwarfcov):
    dwarfcov.write("a.c", KEPT)
    commit_build(dwarfcov, a="gcc -O2")
    dwarfcov("ci", "a.c", "--variants", "stock", code=4)
    dwarfcov.commit("Measured with the database")
    assert "recorded without the variant build" in dwarfcov(*CI).stdout
    dwarfcov.write("a.c", LOST)
    dwarfcov.commit("A loss")
    assert "as it lacks -g, so stock is compared" in dwarfcov(*CI, code=1).stdout


@pytest.mark.parametrize("named", ["./tools/gcc", "{cwd}/tools/gcc", "{cwd}/tools/compile"])
def test_a_program_that_comes_with_the_checkout_is_not_run(dwarfcov, named):
    dwarfcov.write("a.c", KEPT)
    mark = dwarfcov.home / "ran"
    for name in ("gcc", "compile"):
        dwarfcov.write(f"tools/{name}", f'#!/bin/sh\ntouch {mark}\nexec gcc "$@"\n').chmod(0o755)
    commit_build(dwarfcov, a=named.format(cwd=dwarfcov.cwd) + " -O2 -g")
    assert "so it is not run" in dwarfcov(*CI, code=2).stderr
    result = dwarfcov.json("measure", *CI[1:])
    assert list(variants_of(result)) == ["stock"] and "build is not measured" in result["notes"][0]
    assert not mark.exists()


def test_a_server_and_its_workers_need_the_build_s_compiler(dwarfcov, two_units, team):
    commit_build(dwarfcov, a="cc -O2 -g")
    server = team.start_server()
    assert "with --toolchain cc" in dwarfcov(*CI, "--server", server.address, code=2).stderr
    server.stop()
    server = team.start_server("--toolchain", "host=gcc")
    lacking = team.start_worker()
    assert "each worker" in dwarfcov(*CI, "--server", server.address, code=3).stderr
    lacking.process.terminate()
    lacking.process.wait()
    team.start_worker("--toolchain", "gcc")
    head = dwarfcov.json(*CI, "--server", server.address, code=4)["head"]
    assert count(head, "build", "variables") == 2


def test_gcc_and_clang_compare_on_one_commit(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    for toolchain in ("gcc", "clang-22"):
        dwarfcov("measure", "a.c", "--toolchain", toolchain, "--commit", "one")
    result = dwarfcov.json("compare", "one", "one", "--base-series", "gcc/x86_64-linux-gnu",
                           "--series", "clang-22/x86_64-linux-gnu")
    assert result["comparison"]["matched_variables"] == "3"


def test_the_report_has_the_lines_and_the_pass_and_explains_only_their_unit(dwarfcov, two_units):
    commit_build(dwarfcov, a="clang-22 -O2 -g", b="clang-22 -O2 -g")
    dwarfcov(*CI, code=4)
    dwarfcov.write("a.c", LOST)
    dwarfcov.commit("A loss")
    result = dwarfcov.json(*CI, "--report", "html=../report.html", code=1)
    loss, = result["comparison"]["losses"]
    assert [(line["line"], line["text"]) for line in loss["lost_lines"]] == [
        (5, "sink(2);"), (6, "sink(3);"), (7, "return count;")]
    assert {line["pass"] for line in loss["lost_lines"]} == {"regalloc"}
    assert "sink(3);    &lt;- regalloc" in (dwarfcov.home / "report.html").read_text()
    explained = dwarfcov.json("show", "--run", int(result["head"]["id"]) + 1)["run"]
    assert explained["progress"]["units"] == 1


def link(dwarfcov, a="-g", b="-g"):
    for name, flag in (("a", a), ("b", b)):
        run("clang-22", "-O2", flag, "-flto=thin", "-fPIC", "-c", f"{name}.c", "-o", f"../{name}.o",
            cwd=dwarfcov.cwd)
    run("clang-22", "-O2", "-flto=thin", "-fuse-ld=lld", "-shared", "a.o", "b.o", "-o", "lib.so",
        cwd=dwarfcov.home)
    dwarfcov.commit("A step")


def test_binaries_are_gated_without_a_compiler_or_a_sandbox(dwarfcov, two_units):
    only_git = dwarfcov.home / "bin"
    only_git.mkdir()
    os.symlink(shutil.which("git"), only_git / "git")

    def gate(code):
        result = dwarfcov("ci", "--binary", "../lib.so", code=code, env={"PATH": str(only_git)})
        return result.stdout + result.stderr

    link(dwarfcov)
    gate(4)
    dwarfcov.write("a.c", LOST)
    link(dwarfcov)
    assert "6  sink(3);" in gate(1)
    dwarfcov.write("a.c", LOST + function("more"))
    link(dwarfcov, b="-g0")
    assert "Function other (b.c:2) lost everything." in gate(1)
    link(dwarfcov, "-g0", "-g0")
    assert "Function work (a.c:2) lost everything." in gate(1)
    link(dwarfcov, "-g0", "-g0")
    assert "has no variables to gate on" in gate(2)
