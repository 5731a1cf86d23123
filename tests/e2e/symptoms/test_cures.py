"""`explain` during calls, and what it says would bring a variable back."""

import shutil

from harness import BUILD, CASES, flags, run

FAULTS = BUILD / "tests/libfaults.so"
STORES = "void f(volatile int *out, int victim) {\n  out[0] = 1;\n  out[1] = victim;\n}\n"


def test_a_loss_during_a_call_has_its_pass_and_the_cure_that_gdb_confirms(dwarfcov):
    shutil.copy(CASES / "lost-during-call.c", dwarfcov.cwd / "a.c")
    story, = dwarfcov.json("explain", "a.c", "--variable", "main:shard",
                           "--variants", "best,keep")["stories"]
    assert story["losses"] == []
    assert [(loss["pass"], loss["lines"]) for loss in story["call_losses"]] == [("regalloc", [19])]
    best, keep, without = story["cures"]
    assert (best["has_stocks_code"], keep["has_stocks_code"]) == (True, False)
    assert without["problem"] == "the pass cannot be switched off"
    for cure in (best, keep):
        run("clang-22", "-O2", "-g", flags(cure["variant"]), "a.c", cwd=dwarfcov.cwd)
        shown = run("gdb", "-nx", "-batch", "-ex", "run", "-ex", "frame 3", "-ex", "print shard",
                    "a.out", cwd=dwarfcov.cwd).stdout
        assert ("$1 = <optimized out>" in shown) == (cure["totals"]["available_calls"] == "0")
    assert keep["totals"]["available_calls"] == "1"


def test_a_value_that_outlasts_a_call_which_never_returns_is_not_lost(dwarfcov):
    dwarfcov.write("a.c", """int get(void); _Noreturn void die(void);
int f(void) {
  int kept = get();
  if (get())
    die();
  return kept;
}
""")
    story, = dwarfcov.json("explain", "a.c", "--variable", "f:kept")["stories"]
    assert story["call_losses"] == []


def test_switching_the_guilty_pass_off_is_tried(dwarfcov):
    shutil.copy(CASES / "lost-during-call.c", dwarfcov.cwd / "a.c")
    stories = dwarfcov.json("explain", "a.c", "--variants", "best")["stories"]
    (variable, cure), *_ = ((story["variable"], cure) for story in stories
                            for cure in story["cures"] if cure["variant"] == "no-machine-sink")
    assert cure["flags"] == "-mllvm -opt-disable=machine-sink"
    dwarfcov("measure", "a.c", "--variants", "no-machine-sink")
    row, = dwarfcov.json("show", "--variant", "no-machine-sink", "--function", variable["function"],
                         "--variable", variable["name"])["variables"]
    assert cure["totals"] == row["totals"] != variable["totals"]


def test_a_pass_of_the_users_own_plugin_is_blamed_and_a_server_refuses_it(dwarfcov, server):
    dwarfcov.write("a.c", STORES)
    shutil.copy(FAULTS, dwarfcov.cwd / "mine.so")
    words = ["explain", "a.c", "--variable", "f:victim", "--pass-plugin", "mine.so"]
    result = dwarfcov.json(*words, "--", "-mllvm", "-fault=delete-records")
    assert [loss["pass"] for loss in result["stories"][0]["losses"]] == ["delete-records"]
    assert result["run"]["series"].startswith("clang-22+mine/")
    assert "for local runs" in dwarfcov(*words, "--server", server.address, code=2).stderr
    assert "gone.so" in dwarfcov("measure", "a.c", "--pass-plugin", "gone.so", code=2).stderr
    dwarfcov.write("dwarfcov.toml", 'pass-plugin = ["mine.so"]\n')
    assert "pass-plugin" in dwarfcov("measure", "a.c", code=2).stderr
