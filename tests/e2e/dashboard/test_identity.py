"""Rows are found, sorted and told apart, however many there are and whatever their names."""

from browsing import number
from harness import CASES, run
from sources import KEPT, LOST, function

TWICE = """int sink(int);
int twice(int n) {
  { int t = sink(n);
    sink(t);
    sink(1); }
  { int t = sink(n + 1);
    sink(t);
    sink(2);
    sink(3); }
  return n;
}
"""


def test_every_row_is_searched_in_any_letter_case(browser, web):
    many = "".join(function(f"Many{index}") for index in range(200))
    perfect = "void Last(void) {\n{ volatile int i = 0; }\n{ volatile int i = 1; }\n}\n"
    web.submit({"a.c": many, "Zed.c": perfect}, audits=["explain"], commit="ABCdef")
    for index in range(55):
        web.submit({"a.c": KEPT}, commit=f"later{index}")
    browser.open(web, "commit", project="demo", commit="ABCdef", list="variables")
    for text, names in [("zed.C", ["i", "i #2"]), ("i #2", ["i #2"]), ("many199 SUM", ["sum"])]:
        browser.search("variables", text)
        assert sorted(browser.column("variables", "Variable")) == names
    browser.follow("Audits")
    row = browser.rows("findings")[0]
    browser.search("findings", f"many199 {row['Pass'].upper()}")
    assert set(browser.column("findings", "Function")) == {"Many199"}
    browser.follow("Runs")
    browser.search("runs", "abcDEF")
    assert browser.column("runs", "Run") == ["1"]


def test_functions_of_one_name_stay_apart(browser, dwarfcov, web):
    dwarfcov.write("a.cpp", """int sink(int);
namespace {
struct A { __attribute__((noinline)) int go(int a) { return sink(sink(a)) + a; } };
struct B { __attribute__((noinline)) int go(int b) { return sink(sink(b)) * b; } };
}
int use(int n) {
  auto one = [](int x) __attribute__((noinline)) { return sink(x) + x; };
  auto two = [](int y) __attribute__((noinline)) { return sink(y) * y; };
  return one(n) + two(n) + A().go(n) + B().go(n);
}
""")
    dwarfcov("measure", "a.cpp", "--toolchain", "gcc", "--variants", "stock")
    for name in "abxy":
        browser.open(web, "commit", project="demo", list="variables")
        browser.follow(name, within="[aria-label=variables]")
        assert set(browser.texts(".locals tbody th")) & set("abxy") == {name}


def test_a_finding_leads_to_its_own_variable_and_run(browser, web):
    explained = web.submit({"a.c": TWICE}, audits=["explain"])
    web.submit_history([{"a.c": KEPT}], first=2)
    browser.open(web, "audits", project="demo", run=explained.id)
    browser.search("findings", "t #2")
    finding = browser.rows("findings")[0]
    browser.follow("twice", within="[aria-label=findings]")
    assert browser.texts(".track [aria-pressed=true]")[0].startswith("t #2")
    assert f"t #2{finding['Kind']} by {finding['Pass']}" in browser.texts(".locals th")
    browser.follow("Audits")
    assert browser.texts("h1") == ["Audits at c1"]


def test_losses_sort_largest_first(browser, web):
    def both(text):
        longer = text.replace("work", "longer").replace("sink(3);", "sink(3);\n" * 5)
        return {"a.c": text + longer}

    web.submit_history([both(KEPT), both(LOST)])
    browser.open(web, "compare", project="demo")
    assert browser.column("variable losses", "Function") == ["longer", "work"]
    for order in (["longer", "work"], ["work", "longer"]):
        browser.sort("variable losses", "Lines")
        assert browser.column("variable losses", "Function") == order
    browser.follow("work", within="[aria-label='variable losses']")
    assert browser.texts("h1") == ["work"]


def test_gains_follow_the_metric_and_show_every_target(browser, web):
    series = [web.submit({"a.c": function("f")}, variants=["propagate", "backup", "stock", "best"],
                         target=f"{target}-linux-gnu").series for target in ("x86_64", "aarch64")]
    for metric, unit in [("bytes", "Bytes"), ("lines", "Lines")]:
        browser.open(web, "gains", project="demo", series=series[0], metric=metric)
        assert unit in browser.rows("variable gains")[0]
        assert browser.column("gains by target", "Series") == series
        for row in browser.rows("gains by target"):
            totals = {step["Variant"]: number(step["Total"])
                      for step in browser.rows(f"ladder of {row['Series']}")}
            assert abs(totals["backup"] - totals["propagate"] - number(row["Backup gain"])) < 0.11

    orders = []
    for variant in ("propagate", "best"):
        browser.open(web, "function", project="demo", file="a.c", function="f", variant=variant,
                     line=4)
        orders.append(browser.texts(".locals tbody th"))
    assert orders == [["first", "second", "sum"]] * 2


def test_long_names_keep_what_tells_them_apart(browser, web):
    scope = "AVeryLongNameOfAClassThatGoesOn"
    web.submit({"a.cpp": f"""int sink(int);
template <class, class> struct {scope} {{
  int alpha(int a) {{ return sink(sink(a)); }}
  int omega(int a) {{ return sink(sink(a)); }}
}};
using One = {scope}<int, long>;
using Two = {scope}<One, One>;
template struct {scope}<Two, Two>;
"""})
    browser.open(web, "commit", project="demo")
    names = browser.column("functions", "Function")
    assert sorted(name.rsplit("::", 1)[1] for name in names) == ["alpha(int)", "omega(int)"]
    browser.run("document.querySelector('[aria-label=functions]').scrollIntoView()")
    assert browser.in_sight("[aria-label=functions] td")
    assert browser.run("return [...document.querySelectorAll('[aria-label=functions] a')]"
                       ".every(name => name.scrollWidth <= name.clientWidth + 1)")


def test_nothing_is_hidden_on_a_phone_or_by_a_long_series(browser, dwarfcov, web):
    dwarfcov.write("a.c", (CASES / "epilogue-slot.c").read_text())
    dwarfcov.write("bad.c", "#error no\n")
    dwarfcov.commit("A subject that is far longer than the screen of a phone is wide")
    dwarfcov("measure", "a.c", "bad.c", "--lint", "--explain", "--check-codegen",
             "--series", "long-" * 30, code=None)
    browser.emulate(width=1280)
    browser.open(web)
    assert browser.in_sight("td.number")
    browser.emulate(width=390)
    browser.open(web, "audits", project="demo")
    assert "Lint fault" in browser.texts("[aria-label=Audits] a")
    assert browser.in_sight(".tabs a, .tabs .pill")
    browser.open(web, "trend", project="demo")
    browser.run("document.querySelector('[aria-label=commits]').scrollIntoView()")
    assert browser.in_sight("[aria-label=commits] .name .pill")


def test_what_cannot_be_shown_gets_its_true_reason(browser, dwarfcov, web):
    web.submit_history([{"a.c": KEPT}, {"a.c": LOST}])
    dwarfcov("expire", "--keep-sources", "0", "--db", web.db)
    browser.open(web, "function", project="demo", commit="c1", file="a.c", function="work")
    assert "source text has expired" in browser.texts(".notice")[0]

    dwarfcov.write("huge.c", "void huge(void) {\n"
                   + "".join(f"int v{index} = {index};\n" for index in range(6000)) + "}\n")
    run("gcc", "-g", "-c", "huge.c", cwd=dwarfcov.cwd)
    dwarfcov("analyze", "huge.o", "--project", "huge")
    browser.open(web, "commit", project="huge")
    browser.follow("huge", within="[aria-label=functions]")
    assert "too many variables and lines" in browser.texts(".notice")[0]
