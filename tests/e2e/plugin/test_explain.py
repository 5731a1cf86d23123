"""explain, record growth, no-PASS variants, and how audits are kept."""

import pytest

from harness import BUILD, CORPUS
from serving import api, refusal

FAULTY = ("--toolchain", BUILD / "tests/faulty-clang")

# Nothing here needs a register that a variable is in, so a sound compiler loses nothing.
STORES = """\
void f(volatile int *out, int victim, int bystander) {
  out[0] = 1;
  out[1] = victim;
  out[2] = bystander;
}
"""

# `victim` is dead after line 4, and the call overwrites its register.
SPENT = """\
int ext(int);
volatile int sink;
void f(int seed) {
  int victim = ext(seed);
  sink = ext(victim);
  sink = 2;
}
"""


def passes(explanation):
    return {row["pass"]: int(row["lines"]) for row in explanation["passes"]}


def story(explanation):
    told, = explanation["stories"]
    return [(loss["pass"], loss["kind"], loss["lines"]) for loss in told["losses"]]


def counts(message):
    return {count["name"]: int(count["value"]) for count in message["counts"]}


def with_fault(dwarfcov, fault, *arguments):
    return dwarfcov.json("explain", "a.c", *FAULTY, *arguments, "--", "-mllvm", f"-fault={fault}")


def test_a_sound_compile_loses_nothing(dwarfcov):
    dwarfcov.write("a.c", STORES)
    result = with_fault(dwarfcov, "none", "--variable", "f:victim")
    assert (result["scope_lines"], result["gap_lines"]) == ("12", "0")  # 3 variables, lines 2 to 5.
    assert story(result) == []
    assert "No pass lost it" in dwarfcov("explain", "a.c", "--variable", "f:victim").stdout


@pytest.mark.parametrize("fault, how, target", [
    ("delete-records", "deleted", "x86_64-linux-gnu"),
    ("undefine-records", "undefined", "x86_64-linux-gnu"),
    ("undefine-in-machine-code", "undefined", "aarch64-linux-gnu"),
])
def test_a_pass_that_drops_a_variable_is_blamed(dwarfcov, fault, how, target):
    dwarfcov.write("a.c", STORES)
    result = with_fault(dwarfcov, fault, "--target", target, "--variable", "f:victim")
    (blamed, kind, lines), = story(result)
    assert (blamed, kind) == (fault, how)
    assert {2, 3, 4, 5} <= set(lines)
    assert passes(result) == {fault: int(result["gap_lines"]), "unexplained": 0}
    assert int(result["gap_lines"]) == len(lines)  # So no other variable lost a line.


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_a_pass_that_overwrites_a_register_takes_the_lines_after_it(dwarfcov, target):
    dwarfcov.write("a.c", "void f(long victim, volatile long *out) {\n"
                          "  out[0] = victim;\n  out[1] = 0;\n  out[2] = 0;\n}\n")
    result = with_fault(dwarfcov, "overwrite-register", "--target", target,
                        "--variable", "f:victim")
    assert story(result) == [("overwrite-register", "overwritten", [3, 4, 5])]


def test_a_loss_before_inlining_is_not_the_inliner_s(dwarfcov):
    dwarfcov.write("a.c", "static " + STORES + "void g(int *p, int n) { f(p, n, n + 1); }\n")
    result = with_fault(dwarfcov, "delete-records-early", "--variable", "f:victim")
    assert story(result) == [("delete-records-early", "deleted", [2, 3, 4])]


def test_deleting_dead_code_is_no_loss(dwarfcov):
    dwarfcov.write("a.c", """\
void f(volatile int *out, int n) {
  if (n * 0) {
    int never = out[1] * out[2];
    out[3] = never;
  }
  out[0] = n;
}
""")
    result = dwarfcov.json("explain", "a.c")
    assert int(result["scope_lines"]) > 0
    assert passes(result) == {"unexplained": 0}


def test_a_dead_value_is_lost_to_the_register_allocator(dwarfcov):
    dwarfcov.write("a.c", SPENT)
    (blamed, how, lines), = story(dwarfcov.json("explain", "a.c", "--variable", "f:victim"))
    assert (blamed, how, lines[-2:]) == ("regalloc", "overwritten", [6, 7])
    text = dwarfcov("explain", "a.c", "--variable", "f:victim").stdout
    assert "f:victim (a.c:4): available on" in text
    assert "regalloc  its register was overwritten" in text


@pytest.mark.parametrize("target", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_a_node_that_selection_replaces_has_its_own_row(dwarfcov, target):
    # The combiner makes one narrow load of the wide load and the shift.
    dwarfcov.write("a.c", """\
void f(unsigned *p, volatile unsigned *out) {
  unsigned victim = *p;
  out[0] = victim >> 24;
  out[1] = 1;
}
""")
    result = dwarfcov.json("explain", "a.c", "--target", target, "--variable", "f:victim")
    isel = target.split("-")[0].removesuffix("_64") + "-isel"
    assert story(result) == [(isel, "replaced", [3, 4, 5])]
    assert passes(result)[isel + " (replaced nodes)"] == 3


def test_an_unused_argument_is_no_replaced_node(dwarfcov):
    dwarfcov.write("a.c", "void f(int unused, int n, volatile int *out) {\n"
                          "  int victim = unused * n;\n  out[0] = n;\n}\n")
    result = dwarfcov.json("explain", "a.c", "--variable", "f:victim")
    assert story(result) == [("x86-isel", "undefined", [3, 4])]


def test_losses_add_up_to_the_gap_of_measure_on_real_code(dwarfcov):
    source = dwarfcov.write("a.c", (CORPUS / "stb_image_write.c").read_text())
    totals = dwarfcov.json("measure", source, "--variants", "stock")["variants"][0]["totals"]
    result = dwarfcov.json("explain", source, "--limit", "0")
    gap = int(totals["scope_lines"]) - int(totals["available_lines"])
    assert gap > 1000
    assert int(result["gap_lines"]) == sum(passes(result).values()) == gap
    assert sum(len(loss["lines"]) for told in result["stories"] for loss in told["losses"]) == gap
    assert passes(result)["unexplained"] < gap / 10
    ranked = list(passes(result).values())[:-1]
    assert ranked == sorted(ranked, reverse=True)


def test_a_function_in_a_header_counts_once(dwarfcov):
    dwarfcov.write("f.h", SPENT.replace("volatile", "extern volatile").replace(
        "void f", "[[gnu::noinline]] inline void f"))
    for name in "ab":
        dwarfcov.write(f"{name}.cpp", f'#include "f.h"\nvoid {name}() {{ f(1); }}\n')
    one = dwarfcov.json("explain", "a.cpp", "--variable", "f:victim")
    two = dwarfcov.json("explain", "a.cpp", "b.cpp", "--variable", "f(int):victim")
    assert passes(two) == passes(one)
    assert story(two) == story(one) != []


def test_a_blow_up_of_records_is_flagged(dwarfcov):
    dwarfcov.write("a.c", STORES)
    assert counts(with_fault(dwarfcov, "none")["records"])["blow_ups"] == 0
    records = with_fault(dwarfcov, "repeat-records")["records"]
    worst = records["findings"][0]
    assert (worst["kind"], worst["pass"], worst["function"]) == ("blow-up", "repeat-records", "f")
    assert counts(worst) == {"duplicate": 300, "redundant": 0,
                             "records_before": 3, "records_after": 303}
    assert counts(records)["repeat-records/duplicate"] == 300


def test_records_that_say_nothing_new_are_redundant(dwarfcov):
    dwarfcov.write("a.c", STORES)
    # One is overridden before any code runs, and one restates the location later in the block.
    added = counts(with_fault(dwarfcov, "restate-records")["records"])
    assert (added["restate-records/redundant"], added["blow_ups"]) == (2, 0)
    assert "restate-records/duplicate" not in added


def test_errors_name_their_cause(dwarfcov):
    dwarfcov.write("a.c", STORES)
    dwarfcov.write("bad.c", "int f(void) { return nope; }\n")
    for arguments, code, message in [
        (["a.c", "--variable", "f:nope"], 2, "'f:nope': the function has bystander, out, victim"),
        (["a.c", "--variable", "g:victim"], 2, "no function 'g'"),
        (["a.c", "--variable", "ns::f"], 2, "'ns::f' is not FUNCTION:NAME"),
        (["a.c", "--toolchain", "gcc"], 2, "explain needs the plugin"),
        (["bad.c"], 3, "bad.c:1:22: error: use of undeclared identifier 'nope'"),
    ]:
        assert message in dwarfcov("explain", *arguments, code=code).stderr
    assert "PARTIAL" in dwarfcov("explain", "a.c", "bad.c", code=3).stdout


def test_a_result_joins_its_series_only_when_asked_to(dwarfcov):
    dwarfcov.write("a.c", STORES)
    dwarfcov("measure", "a.c", "--commit", "c1", "--variants", "stock")
    dwarfcov.write("a.c", SPENT)
    dwarfcov("explain", "a.c", "--commit", "c1")
    assert dwarfcov.json("show", "c1")["total_variables"] == "3"
    assert "no audit 'explain'" in dwarfcov("show", "c1", "--audit", "explain", code=2).stderr
    assert "was not made" in dwarfcov("trend", "--audit", "explain", code=2).stderr
    dwarfcov("explain", "a.c", "--commit", "c1", "--record")
    assert "regalloc" in dwarfcov("show", "c1", "--audit", "explain").stdout


def test_audits_are_stored_served_and_trended(dwarfcov, server):
    remote = ("--server", server.address, "--project", "demo")
    dwarfcov.write("a.c", STORES)
    dwarfcov("measure", "a.c", *remote, "--commit", "c1", "--explain", "--check-codegen")
    dwarfcov.write("a.c", SPENT)
    direct = dwarfcov.json("explain", "a.c", "--variable", "f:victim")
    # Beside the forked trackers, it finds what it finds alone.
    run = dwarfcov.json("measure", "a.c", *remote, "--commit", "c2", "--parent", "c1", "--explain")

    points = dwarfcov.json("trend", *remote, "--audit", "explain")["points"]
    assert [(point["commit"], counts(point["audits"][0])["gap_lines"]) for point in points] == [
        ("c1", 0), ("c2", int(direct["gap_lines"]))]
    assert [int(point["sizes"]["location_list_bytes"]) > 0 for point in points] == [False, True]
    assert "regalloc" in dwarfcov("trend", *remote, "--audit", "explain").stdout
    assert len(dwarfcov.json("trend", *remote, "--audit", "check-codegen")["points"]) == 1

    request = api.ListFindingsRequest(audit="explain")
    request.run.run_id = int(run["id"])
    request.page.size = 1
    found = []
    while not found or request.page.token:
        page = server.stub.ListFindings(request)
        found += page.findings
        request.page.token = page.next_page_token
    assert len(found) == page.total > 1
    assert [(getattr(loss, "pass"), loss.kind,
             list(loss.lines)) for loss in found if loss.variable == "victim"] == story(direct)
    code, message = refusal(server.submit, {"a.c": STORES}, audits=["explian"])
    assert (code, message.split(";")[0]) == ("INVALID_ARGUMENT", "unknown audit 'explian'")


WRAPPED = """\
void use(int *);
int f(int n) {
  int slot;
  if (n == 0)
    return 0;
  use(&slot);
  return slot;
}
"""


def test_a_disabled_pass_shows_its_cost_and_its_gain(dwarfcov):
    dwarfcov.write("a.c", WRAPPED)
    arguments = ("measure", "a.c", "--variants", "no-shrink-wrap,no-licm")
    stock, unwrapped, no_licm = dwarfcov.json(*arguments)["variants"]
    assert unwrapped["code_digest"] != stock["code_digest"] == no_licm["code_digest"]
    # The same code as the switch that shrink-wrapping has of its own.
    _, switched = dwarfcov.json("measure", "a.c", "--variants",
                                "off2=-mllvm -enable-shrink-wrap=false")["variants"]
    assert unwrapped["code_digest"] == switched["code_digest"]
    text = dwarfcov(*arguments).stdout
    assert "no-licm changed nothing" in text
    added = int(stock["sizes"]["code_bytes"]) - int(unwrapped["sizes"]["code_bytes"])
    row, = [line for line in text.splitlines() if line.startswith("shrink-wrap")]
    assert f" {added:+} (" in row


@pytest.mark.parametrize("arguments, variant", [
    ((), "no-loop-reduce"),
    (("--toolchain", "gcc"), "no-ivopts"),
    (("--target", "aarch64-linux-gnu"), "no-aarch64-mi-peephole-opt"),
])
def test_passes_of_every_kind_can_be_disabled(dwarfcov, arguments, variant):
    dwarfcov.write("a.c", "void g(int *);\nvoid f(int *p, int n) {\n"
                          "  for (int i = 0; i < n; ++i) g(p + i * 7);\n}\n"
                          "int mask(int x) { return x & 2098176; }\n")
    stock, without = dwarfcov.json("measure", "a.c", "--variants", variant, *arguments)["variants"]
    assert without["code_digest"] != stock["code_digest"]


def test_an_unknown_pass_lists_near_names(dwarfcov):
    dwarfcov.write("a.c", WRAPPED)
    for variant, message in [
        ("no-shrinkwrap", "pass 'shrinkwrap' for x86_64-linux-gnu; the nearest are"),
        ("no-shrink-warp", "the nearest are no-shrink-wrap,"),
        ("no-greedy", "no optional pass 'greedy'"),
        ("no-aarch64-mi-peephole-opt", "no-peephole-opt"),
        ("no-", "no-PASS takes the name of a pass"),
    ]:
        assert message in dwarfcov("measure", "a.c", "--variants", variant, code=2).stderr
