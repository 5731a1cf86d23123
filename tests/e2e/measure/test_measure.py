"""`dwarfcov measure` on files and flags."""

import json
import shutil

import pytest

from harness import CASES, OLD_CLANG, PLUGIN, ROOT, count, run, variants_of
from sources import function

LADDER = ["off", "propagate", "copies", "backup-local", "backup", "stock", "best"]
STOCK = ["--variants", "stock"]


def test_the_example_climbs_the_ladder_with_identical_code(dwarfcov):
    shutil.copytree(ROOT / "examples/ledger", dwarfcov.cwd, dirs_exist_ok=True)
    result = dwarfcov.json("measure", "ledger.c", "rates.c", "main.c")
    assert list(variants_of(result)) == LADDER
    assert len({variant["code_digest"] for variant in result["variants"]}) == 1
    assert len({count(result, name, "scope_bytes") for name in LADDER[:-1]}) == 1
    off, propagate, backup = (count(result, name, "covered_bytes")
                              for name in ("off", "propagate", "backup"))
    assert 0 < off < propagate < backup
    assert (result["project"], result["commit"]) == ("project", "worktree")

    gain = 100 * (backup - propagate) / count(result, "backup", "scope_bytes")
    assert f"Backup-location gain: {gain:+.2f} points" in dwarfcov("show").stdout


def test_stock_scores_what_llvm_dwarfdump_sees_in_a_plain_compile(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    run("clang-22", "-O2", "-g", "-c", "a.c", cwd=dwarfcov.cwd)
    peer = json.loads(run("llvm-dwarfdump-22", "--statistics", dwarfcov.cwd / "a.o").stdout)
    result = dwarfcov.json("measure", "a.c", *STOCK)
    assert count(result, "stock", "variables") == 3
    assert count(result, "stock", "scope_bytes") == \
        peer["sum_all_variables(#bytes in parent scope)"]
    assert count(result, "stock", "covered_bytes") == \
        peer["sum_all_variables(#bytes in parent scope covered by DW_AT_location)"]


def test_a_unit_that_does_not_compile_leaves_a_partial_run_of_the_rest(dwarfcov):
    dwarfcov.write("good.c", function("good"))
    dwarfcov.write("bad.c", "int bad(void) { return missing; }\n")
    dwarfcov.write("lost.c", '#include "nowhere.h"\n')
    result = dwarfcov("measure", "good.c", "bad.c", "lost.c", *STOCK, code=3)
    assert "bad.c:1:24: error: use of undeclared identifier 'missing'" in result.stderr
    assert "'nowhere.h' file not found" in result.stderr
    assert "PARTIAL: 2 of 3 units failed" in result.stdout

    shown = dwarfcov.json("show", code=3)
    assert shown["run"]["state"] == "STATE_PARTIAL"
    assert [row["file"] for row in shown["files"]] == ["good.c"]
    assert dwarfcov.json("trend")["points"][0]["partial"]
    assert "PARTIAL" in dwarfcov("compare", "worktree", "worktree", "--max-drop", 1, code=3).stdout


def test_a_run_in_which_nothing_compiles_has_no_figures(dwarfcov):
    dwarfcov.write("bad.c", "not C")
    result = dwarfcov.json("measure", "bad.c", code=3)
    assert (result["state"], result["variants"]) == ("STATE_FAILED", [])


@pytest.mark.parametrize("arguments, message", [
    ([], "name the files to measure"),
    (["absent.c"], "absent.c: No such file"),
    (["notes.txt"], "notes.txt: not a C"),
    (["a.c", "--variants", "bakup"], "unknown variant 'bakup'"),
    (["a.c", "--variants", "stock=-O1"], "'stock' is built in"),
    (["a.c", "--target", "pdp11-unix"], "unknown target 'pdp11-unix'"),
    (["a.c", "--toolchain", "no-such-cc"], "cannot find the compiler 'no-such-cc'"),
    (["a.c", "--toolchain", "gcc", "--variants", "backup"], "needs the plugin"),
    (["a.c", "--toolchain", "gcc", "--target", "aarch64-linux-gnu"], "name a cross compiler"),
    (["a.c", "--", "-g0"], "-g0 leaves no variables"),
    (["a.c", "--", "-gline-tables-only"], "leaves no variables"),
    (["a.c", "--variants", "bare=-g0"], "variant 'bare': -g0"),
    (["a.c", "--", "-fplugin=other.so"], "'-fplugin=other.so' is not allowed"),
    (["a.c", "--", "@absent.rsp"], "absent.rsp does not exist"),
    (["a.c", "--", "b.c"], "files go before"),
    (["a.c", "--workers", "0"], "--workers must be from 1"),
    (["a.c", "--server", "nowhere"], "--server takes HOST:PORT"),
])
def test_bad_usage_names_its_cause(dwarfcov, arguments, message):
    dwarfcov.write("a.c", function("f"))
    dwarfcov.write("notes.txt", "")
    result = dwarfcov("measure", *arguments, code=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("toolchain", ["gcc", OLD_CLANG])
def test_other_toolchains_run_flag_variants_without_the_plugin(dwarfcov, toolchain):
    dwarfcov.write("a.c", "#include <stdint.h>\n" + function("f"))
    dwarfcov.write("b.cpp", "#include <cstddef>\n" + function("g"))
    result = dwarfcov.json("measure", "a.c", "b.cpp", "--toolchain", toolchain,
                           "--variants", "debug=-O0,same=-DUNUSED")
    variants = variants_of(result)
    assert list(variants) == ["stock", "debug", "same"]
    assert result["setup"]["toolchain"]["version"].startswith(
        f"{toolchain.split('-')[0]} {run(toolchain, '-dumpversion').stdout.strip()}")
    assert result["series"] == f"{toolchain}/x86_64-linux-gnu"
    assert count(result, "debug", "covered_bytes") == count(result, "debug", "scope_bytes") > 0
    assert variants["debug"]["code_digest"] != variants["stock"]["code_digest"]
    assert variants["same"]["code_digest"] == variants["stock"]["code_digest"]


def test_a_flag_variant_gets_the_headers_that_only_it_includes(dwarfcov):
    dwarfcov.write("a.c", '#ifdef MORE\n#include "more.h"\n#endif\n' + function("f"))
    dwarfcov.write("more.h", function("more"))
    result = dwarfcov.json("measure", "a.c", "--variants", "more=-DMORE")
    assert (count(result, "stock", "variables"), count(result, "more", "variables")) == (3, 6)


def test_a_cross_target_gets_its_own_headers_and_series(dwarfcov):
    dwarfcov.write("a.c", "#include <sys/user.h>\nint size = sizeof(struct user_fpsimd_struct);\n"
                   + function("f"))
    dwarfcov.write("b.cpp", "#include <cstdint>\n" + function("g"))
    result = dwarfcov.json("measure", "a.c", "b.cpp", "--target", "aarch64-unknown-linux-gnu",
                           "--variants", "backup")
    assert result["series"] == "clang-22/aarch64-linux-gnu"
    assert count(result, "backup", "variables") == 6


def test_only_a_unit_whose_inputs_changed_is_compiled_again(dwarfcov):
    dwarfcov.write("a.c", '#include "a.h"\n')
    dwarfcov.write("b.c", function("g"))

    def measure(commit, *flags):
        result = dwarfcov.json("measure", "a.c", "b.c", *STOCK, "--commit", commit,
                               "--", "-Ifirst", "-Isecond", *flags)
        return result["progress"]["reused"], count(result, "stock", "variables")

    dwarfcov.write("second/a.h", function("f"))
    assert measure("new") == (0, 6)
    assert measure("same") == (2, 6)
    dwarfcov.write("second/a.h", function("f") + function("f2"))
    assert measure("edited") == (1, 9)
    dwarfcov.write("first/a.h", "")
    assert measure("shadowed") == (1, 3)
    assert measure("flags", "-O1") == (0, 3)


@pytest.mark.parametrize("toolchain", ["clang-22", "gcc"])
def test_a_header_that_appears_is_noticed(dwarfcov, toolchain):
    dwarfcov.write("src/a.c", '#include "sub/a.h"\n#if __has_include(<opt/fast.h>)\n'
                   + function("fast").replace("100", "300") + "#endif\n")
    dwarfcov.write("lib/sub/a.h", function("f"))
    for folder in ("src/sub", "lib/opt"):
        (dwarfcov.cwd / folder).mkdir()

    def variables():
        result = dwarfcov.json("measure", "src/a.c", *STOCK, "--toolchain", toolchain,
                               "--", "-Ilib")
        return count(result, "stock", "variables")

    assert variables() == 3
    dwarfcov.write("src/sub/a.h", function("f") + function("g").replace("100", "200"))
    assert variables() == 6
    dwarfcov.write("lib/opt/fast.h", "")
    assert variables() == 9


def test_the_checkout_s_path_changes_nothing(dwarfcov):
    results = []
    for folder in ("short", "a much longer/näme with $paces"):
        root = dwarfcov.cwd / folder
        dwarfcov.write(f"{folder}/include/shared.h", "static inline " + function("shared")[15:])
        dwarfcov.write(f"{folder}/lib/a.c", 'int sink(int);\n#include <shared.h>\n'
                       "const char *where(int n) { return shared(n, 1) ? __FILE__ : DATA; }\n")
        link = dwarfcov.cwd / f"link{len(folder)}"
        link.symlink_to(root)
        arguments = ["measure", "lib/a.c", "--project", "p", "--variants", "backup"]
        flags = ["--", f"-I{root}/include", f'-DDATA="{link}/data"']
        results.append(dwarfcov.json(*arguments, "--db", "own.db", *flags, cwd=root))
        shared = dwarfcov.json(*arguments, "--commit", len(results), *flags, cwd=root)
    assert results[0]["variants"] == results[1]["variants"]
    assert shared["progress"]["reused"] == 1
    files = dwarfcov.json("show", "2", "--project", "p")["files"]
    assert sorted(row["file"] for row in files) == ["include/shared.h", "lib/a.c"]


def test_headers_are_found_however_they_are_named(dwarfcov):
    outside = dwarfcov.write("../outside/absolute.h", function("absolute")).resolve()
    dwarfcov.write("../outside/real/once.h", "#pragma once\n" + function("once"))
    (dwarfcov.cwd / "link").symlink_to("../outside/real")
    (dwarfcov.cwd / "empty").mkdir()
    dwarfcov.write("up.h", function("up"))
    dwarfcov.write("data.bin", b"\x00\xff")
    dwarfcov.write("a.c", f'#include "{outside}"\n#include "link/once.h"\n'
                   '#include "../outside/real/once.h"\n#include "empty/../up.h"\n'
                   'const char data[] = {\n#embed "data.bin"\n};\n')
    assert count(dwarfcov.json("measure", "a.c", *STOCK), "stock", "variables") == 9


def test_a_source_as_an_editor_on_windows_saves_it(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    clean = dwarfcov.json("measure", "a.c", "--variants", "backup")
    dwarfcov.write("my file.c", "\ufeff" + function("f").replace("\n", "\r\n"))
    assert dwarfcov.json("measure", "my file.c", "--variants", " Backup, ")["variants"] == \
        clean["variants"]


def test_settings_come_from_options_then_the_environment_then_the_file(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    dwarfcov.write("dwarfcov.toml", '\ufeffproject = "from-file"\r\ndb = "here.db"\r\n\r\n'
                   '[measure]\r\nvariants = ["off", "backup"]\r\n')
    result = dwarfcov.json("measure", "a.c")
    assert result["project"] == "from-file"
    assert list(variants_of(result)) == ["off", "backup", "stock"]
    (dwarfcov.cwd / "sub").mkdir()
    assert dwarfcov.json("show", cwd=dwarfcov.cwd / "sub")["run"]["id"] == result["id"]
    env = {"DWARFCOV_PROJECT": "from-env"}
    assert dwarfcov.json("measure", "a.c", env=env)["project"] == "from-env"
    assert dwarfcov.json("measure", "a.c", "--project", "given", env=env)["project"] == "given"


@pytest.mark.parametrize("text, message", [
    ('\nprojekt = "x"', "dwarfcov.toml:2: unknown setting 'projekt'"),
    ("\n\nproject = x", "dwarfcov.toml:3: "),
    ('[measure]\nworkers = "many"', "dwarfcov.toml:2: "),
    ('scanner = "./own.sh"', "'scanner' takes a name here"),
    ("no-sandbox = true", "unknown setting 'no-sandbox'"),
])
def test_a_mistake_in_the_settings_is_named_with_its_line(dwarfcov, text, message):
    dwarfcov.write("a.c", function("f"))
    dwarfcov.write("dwarfcov.toml", text)
    assert message in dwarfcov("measure", "a.c", code=2).stderr


def test_a_target_without_registers_keeps_stock_s_locations(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    covered = []
    for variant in ("stock", "best"):
        warnings = run("clang-22", "--target=wasm32", "-O2", "-g", "-c", "a.c",
                       f"-fplugin={PLUGIN}", "-mllvm", f"-dwarfcov-variant={variant}",
                       cwd=dwarfcov.cwd).stderr
        covered.append(count(dwarfcov.json("analyze", "a.o"), "stock", "covered_bytes"))
    assert covered[0] == covered[1] > 0 and warnings == ""


def test_a_variant_adds_flags_to_a_built_in_one(dwarfcov):
    source = dwarfcov.write("a.c", (CASES / "packaging.c").read_text())

    def rows(*words):
        return {row["name"]: (row["code_digest"], row["totals"]["available_calls"])
                for row in dwarfcov.json("measure", source, *words)["variants"]}

    mixed = rows("--variants", "x=best -O1", "--variants", "y=stock -O1")
    apart = rows("--variants", "best", "--", "-O1")
    assert mixed["x"] == apart["best"] != apart["stock"] == mixed["y"]
    # The name and the flags are the same, and the result may not be reused.
    assert rows("--variants", "x=-O1")["x"] != rows("--variants", "x=best -O1")["x"]


def test_verify_takes_a_built_in_variant_with_flags(dwarfcov):
    report = dwarfcov.json("verify", CASES / "values/merged-tails.c", "--arg", "second",
                           "--variants", "x=best -O3", "--variants", "y=-O3", code=None)
    wrong = {row["name"]: int(row["wrong"]) for row in report["variants"]}
    assert wrong["y"] > 0 == wrong["x"]
