"""The dashboard, in Chromium, against a real server. Figures are checked against the command's."""

import re
import shutil
from types import SimpleNamespace

import pytest
from selenium.webdriver import ActionChains, Keys

from browsing import coverage, number
from harness import CASES, ROOT, Dwarfcov, run, variants_of
from serving import Server, api
from sources import HANG, HANG_FLAGS, function

LADDER = ["off", "propagate", "copies", "backup-local", "backup", "stock", "best"]
X86, ARM = "clang-22/x86_64-linux-gnu", "clang-22/aarch64-linux-gnu"
POOR = "\nint sink(int);\nvoid poor(void) {\nint a = sink(0);\n" + "sink(1);\n" * 20 + "}"


@pytest.fixture(scope="module")
def site(tmp_path_factory, zlib):
    """A history of zlib with one planted regression, and the example on two targets."""
    dwarfcov = Dwarfcov(tmp_path_factory.mktemp("site"))
    server = Server(dwarfcov, "--http", "127.0.0.1:0")
    dwarfcov.env["DWARFCOV_SERVER"] = server.address
    try:
        shutil.copytree(zlib, dwarfcov.cwd, dirs_exist_ok=True)
        commits = []
        for subject, name, old, new in [
                ("Import zlib", "adler32.c", "", ""),
                ("Move lines", "compress.c", '#include "zlib.h"', '\n\n#include "zlib.h"'),
                ("Plant the loss", "compress.c", "max =", "max __attribute__((nodebug)) ="),
                # This lowers the totals, and is no regression.
                ("Add poor code", "uncompr.c", '#include "zlib.h"', '#include "zlib.h"' + POOR)]:
            text = (dwarfcov.cwd / name).read_text()
            assert old in text
            dwarfcov.write(name, text.replace(old, new, 1))
            commits.append(dwarfcov.commit(subject, when=len(commits)))
            dwarfcov("measure", "adler32.c", "compress.c", "uncompr.c", "--project", "zlib")

        def measure_ledger(*options):
            return dwarfcov.json("measure", "ledger.c", "rates.c", "--project", "ledger", *options,
                                 cwd=dwarfcov.home / "ledger")

        shutil.copytree(ROOT / "examples/ledger", dwarfcov.home / "ledger")
        ledger = {ARM: measure_ledger("--target", "aarch64-linux-gnu"),
                  X86: measure_ledger("--explain")}
        yield SimpleNamespace(server=server, dwarfcov=dwarfcov, commits=commits, ledger=ledger)
    finally:
        server.stop()


def test_a_planted_regression_is_marked_at_its_commit_alone(browser, site):
    browser.open(site.server)
    browser.follow("zlib")
    assert browser.column("commits", "Commit") == [commit[:8] for commit in site.commits[::-1]]
    newest, planted = map(number, browser.column("commits", "stock")[:2])
    assert newest < planted
    marked, = browser.rows("regressions")
    assert (marked["Subject"], marked["Lost most"]) == ("Plant the loss", "max in compress2")

    browser.follow(site.commits[2][:8], within="[aria-label=regressions]")
    loss, = browser.rows("variable losses")
    assert (loss["Variable"], loss["Cause"]) == ("max", "variable lost")
    assert browser.column("function losses", "Function") == ["compress2"]
    assert "keeps its scope" in browser.texts(".figures + .hint")[0]
    browser.follow("max")
    assert browser.texts("h1") == ["compress2"]
    lost = browser.texts(".source > :has(.chip.lost) code")
    assert "err = deflateInit(&stream, level);" in lost

    # Against the first commit, every line has moved as well.
    first = site.server.stub.GetReport(api.RunSelector(project="zlib", commit=site.commits[0]))
    browser.open(site.server, "function", **{**browser.place()[1], "base_run": first.id})
    assert browser.texts(".source > :has(.chip.lost) code") == lost


def test_the_chart_zooms_and_opens_commits_by_mouse_and_by_keyboard(browser, site):
    browser.open(site.server, "trend", project="zlib")
    canvas = browser.find("canvas")
    eighth = canvas.size["width"] // 8
    ActionChains(browser.driver).move_to_element_with_offset(canvas, -eighth, 0).click_and_hold(
    ).move_by_offset(2 * eighth, 0).release().perform()
    browser.settle()
    assert browser.column("commits", "Subject") == ["Plant the loss", "Move lines"]
    browser.follow("Reset zoom")
    ActionChains(browser.driver).move_to_element_with_offset(
        browser.find("canvas"), -3 * eighth, 0).click().perform()
    browser.settle()
    assert browser.texts(".subject") == ["Import zlib"]

    browser.driver.back()
    browser.settle()
    while browser.driver.switch_to.active_element.tag_name != "canvas":
        browser.press(Keys.TAB)
    browser.press(Keys.SHIFT, Keys.LEFT, Keys.LEFT, Keys.NULL, Keys.ENTER)
    assert len(browser.rows("commits")) == 3
    browser.press(Keys.LEFT, Keys.ENTER)
    assert browser.texts(".subject") == ["Plant the loss"]


def test_gains_show_each_targets_ladder_and_its_cost(browser, site):
    browser.open(site.server, "gains", project="ledger", series=X86)
    for series, measured in site.ledger.items():
        variants = variants_of(measured)
        rows = browser.rows(f"ladder of {series}")
        assert [row["Variant"] for row in rows] == LADDER
        for row in rows:
            variant = variants[row["Variant"]]
            assert number(row["Total"]) == pytest.approx(coverage(variant), abs=0.051)
            assert number(row["Location lists"]) == int(variant["sizes"]["location_list_bytes"])
    before, after = (variants_of(site.ledger[X86])[name] for name in ("propagate", "backup"))
    assert browser.texts(".figure strong")[0] == f"+{coverage(after) - coverage(before):.2f} points"
    gained = int(after["totals"]["covered_bytes"]) - int(before["totals"]["covered_bytes"])
    assert gained == sum(number(row["Gained bytes"]) + number(row["Lost bytes"])
                         for row in browser.rows("function gains"))


def test_a_function_shows_the_backup_take_over(browser, site):
    browser.open(site.server, "gains", project="ledger", series=X86)
    top = browser.rows("variable gains")[0]
    browser.follow(top["Variable"], within="[aria-label='variable gains']")

    def available(variant):
        row, = site.server.stub.ListVariables(api.ListRowsRequest(
            run={"project": "ledger", "series": X86, "variant": variant},
            filter={"function": top["Function"], "variable": top["Variable"], "with_lines": True}),
            timeout=60).variables
        return {at.line: at.location for at in row.lines if at.available_stops == at.stops}

    after = available("backup")
    gained = sorted(after.keys() - available("propagate").keys())
    assert browser.texts(".source > :has(.chip.gained) .gutter") == list(map(str, gained)) != []
    assert browser.texts("[aria-selected] .gutter") == [str(gained[0])]
    source = (ROOT / "examples/ledger" / top["Declared"].split(":")[0]).read_text().splitlines()
    assert browser.texts("[aria-selected] code") == [source[gained[0] - 1].strip()]
    assert browser.texts(".source code")[-1] == "}"
    assert after[gained[0]] in [cell.removesuffix(" and others")
                                for cell in browser.texts(".locals .gained td:last-child")]
    assert after[gained[0]] in browser.texts(".track:has([aria-pressed=true]) .head > span")
    for kind, label in browser.run("return [...document.querySelectorAll('.head > span')]"
                                   ".map(span => [span.classList[0], span.textContent])"):
        assert (kind == "kind-memory") == label.startswith("[")
        assert (kind == "kind-nowhere") == (label == "")

    browser.find(".source").send_keys(Keys.DOWN)
    line = browser.place()[1]["line"]
    assert int(line) > gained[0]
    browser.reload()
    assert browser.texts("[aria-selected] .gutter") == [line]


def test_any_two_sides_compare_and_tables_keep_their_state_in_the_url(browser, site):
    browser.open(site.server, "compare", project="ledger", series=X86, base_variant="stock")
    assert "No matched variable changed." in browser.texts(".notice")
    browser.choose("Base series", ARM)
    assert "the code differs" in browser.texts(".figure")[0]
    assert [number(browser.rows("totals")[0][side]) for side in ("Base", "Head")] == pytest.approx(
        [coverage(variants_of(site.ledger[series])["stock"]) for series in (ARM, X86)], abs=0.051)

    browser.open(site.server, "commit", project="zlib", list="variables")
    browser.press("/")
    browser.press("COMPRESS2 len")
    browser.run("document.querySelector('[aria-label=variables] th button').focus()")
    browser.press(Keys.ENTER)
    browser.press(Keys.ENTER)
    for _ in range(2):
        assert browser.column("variables", "Variable") == [
            "sourceLen", "sourceLen", "len", "destLen", "destLen"]
        browser.reload()


def test_a_list_that_was_cut_says_so_and_is_searched_whole(browser, site):
    text = "".join(function(f"f{index}") for index in range(520))
    site.server.submit({"a.c": text}, project="many")
    browser.open(site.server, "commit", project="many")
    assert "25 of 520" in browser.texts(".table-footer")[-1]
    assert "The boxes are the worst 40 of 520 functions." in browser.texts(".legend")
    browser.find("input[type=search]").send_keys("f519")
    browser.until(lambda: browser.column("functions", "Function") == ["f519"])


def test_audits_show_passes_and_code_differences(browser, site):
    shown = site.dwarfcov("show", "--project", "ledger", "--series", X86, "--audit", "explain")
    ranked = re.findall(r"^ *(\S.*?) +([\d,]+) +[\d.]+%", shown.stdout, re.MULTILINE)
    browser.open(site.server, "audits", project="ledger", series=X86)
    assert [(row["Pass"], row["Lines"]) for row in browser.rows("passes")] == ranked
    assert ranked[-1][0] == "unexplained" and len(ranked) > 2
    assert all(": " in meaning for meaning in browser.texts(".legend .swatch"))
    worst = browser.rows("findings")[0]
    browser.follow(worst["Function"], within="[aria-label=findings]")
    assert f"{worst['Kind']} by {worst['Pass']}" in browser.texts(".locals small")
    browser.until(lambda: browser.in_sight(".source [aria-selected]"))

    site.server.submit({"a.c": (CASES / "debug-changes-code.c").read_text()}, project="changed",
                       target="aarch64-linux-gnu", audits=["check-codegen"],
                       flags=["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"])
    browser.open(site.server, "commit", project="changed")
    assert "check-codegen found a fault" in browser.texts(".notice")[0]
    browser.follow("stock", within=".notice")
    assert browser.rows("findings")[0]["Pass"] == "postmisched"
    assert "compiled with -g and without" in browser.texts(".purpose")[0]
    assert browser.texts("pre .gain") and browser.texts("pre .loss")


def test_lint_has_one_tab_for_all_variants(browser, site):
    site.server.submit({"a.c": (CASES / "epilogue-slot.c").read_text()}, project="linted",
                       variants=["stock", "best"], audits=["lint"])
    browser.open(site.server, "audits", project="linted")
    assert browser.texts("[aria-label=Audits] a") == ["Lint fault"]
    assert [(row["Variant"], row["stack-pointer"]) for row in browser.rows("lint")] == [
        ("stock", "1"), ("best", "0")]
    assert browser.column("findings", "Variable") == ["kept"]
    browser.follow("best")
    assert "Nothing was found." in browser.texts("main")[0]


def test_an_analyzed_binary_has_lines_but_says_that_it_has_no_text(browser, site):
    site.dwarfcov.write("built.c", function("work"))
    run("gcc", "-O2", "-g", "-c", "built.c", cwd=site.dwarfcov.cwd)
    site.dwarfcov("analyze", "built.o", "--project", "built")
    browser.open(site.server, "commit", project="built")
    browser.follow("work", within="[aria-label=functions]")
    assert "text is not stored" in browser.texts(".notice")[0]
    assert "second" in browser.texts(".chip")
    for view, message in [("gains", "no gain to show"), ("audits", "no audits")]:
        browser.open(site.server, view, project="built")
        assert message in browser.texts(".notice")[0]


def test_names_stay_text_in_every_view(browser, site):
    name = "=<img src=x id=planted>|\"'&amp;#%41"
    path = "=<img id=planted> [a]*\"'&#.cpp"
    source = ("int sink(int);\nstruct S { int operator[](int); int operator*(int); };\n"
              "int S::operator[](int at) { // </code><img id=planted>\n"
              "  return sink(sink(at)) + at;\n}\n")
    for commit, parents in [("one", []), (name, ["one"])]:
        site.server.submit({path: source, "bad.c": "#error <img id=planted>\n"}, project=name,
                           branch=name, commit=commit, parents=parents,
                           variants=["propagate", "backup"])
    browser.open(site.server)
    browser.follow(name, within="main")
    for tab in ["Trend", "Gains", "Compare", "Audits", "Runs", "Commit"]:
        browser.follow(tab, within=".top")
        assert name in browser.texts("main")[0] + browser.run(
            "return [...document.querySelectorAll('input')].map(input => input.value).join()")
        assert browser.texts("#planted, [role=alert]") == []
    assert "error: <img id=planted>" in browser.rows("failed units")[0]["Message"]
    assert "is partial" in browser.texts(".notice")[0]
    browser.follow("Files")
    browser.follow(path, within="[aria-label=files]")
    browser.follow("S::operator[](int)", within="[aria-label=functions]")
    assert browser.texts(".source .comment") == ["// </code><img id=planted>"]
    assert browser.texts("#planted") == []


def test_what_is_not_recorded_gets_a_plain_message(browser, site):
    for view, parameters, message in [
            ("trend", {"project": "<nope>"}, "Project '<nope>'"),
            ("commit", {"project": "zlib", "commit": "beef"}, "Commit 'beef' is not recorded"),
            ("compare", {"project": "zlib", "base": "beef"}, "commit 'beef' is not recorded"),
            ("constructor", {}, "There is no view called 'constructor'")]:
        browser.open(site.server, view, **parameters)
        assert message in browser.texts("[role=alert]")[0]


def test_every_view_fits_a_phone_in_the_dark(browser, site):
    def ground():
        return browser.run("return getComputedStyle(document.body).backgroundColor")

    browser.open(site.server)
    light = ground()
    browser.emulate(width=360, scheme="dark")
    for view in ["", "trend", "gains", "commit", "compare", "audits", "runs", "function"]:
        browser.open(site.server, view, project="ledger", series=X86, variant="backup",
                     **{"file": "ledger.c", "function": "settle"} if view == "function" else {})
        assert browser.texts("[role=alert]") == []
        assert browser.run("return document.documentElement.scrollWidth") <= 360, view
    assert ground() != light
    browser.find(".theme").click()
    browser.reload()
    assert ground() == light
    browser.find(".theme").click()


def test_a_new_server_tells_how_to_submit_and_follows_the_first_run(browser, serve):
    server = serve("--http", "127.0.0.1:0")
    browser.open(server)
    assert f"dwarfcov measure -p build --server {server.address}" in browser.texts("pre")

    running = server.submit({"hang.cpp": HANG}, flags=HANG_FLAGS, wait=False)
    browser.until(lambda: browser.texts("[aria-label='running runs']"))
    assert browser.column("running runs", "Progress") == [" 0 of 1 unit"]
    server.stub.CancelRun(api.RunRequest(run_id=running.id), timeout=60)
    browser.until(lambda: not browser.texts("[aria-label='running runs']"))
    browser.open(server, "runs", project="demo")
    assert browser.column("runs", "State") == ["cancelled"]

    server.stop()
    browser.follow("Trend")
    assert "The server cannot be reached" in browser.texts("[role=alert]")[0]


def test_a_private_project_needs_a_token(browser, dwarfcov, serve):
    server = serve("--http", "127.0.0.1:0")
    for project in ("closed", "open"):
        server.submit({"a.c": function("f")}, project=project)
    token = dwarfcov("token", "create", "--scope", "read", "--project", "closed", "--name", "<b>me",
                     "--db", server.db).stdout.strip()
    browser.open(server)
    assert browser.texts("h1") == ["Sign in"]
    dwarfcov("visibility", "open", "public", "--db", server.db)
    browser.reload()
    assert browser.texts("h2") == ["open"]

    def sign_in(text):
        browser.find("input[type=password]").clear()
        browser.find("input[type=password]").send_keys(text, Keys.ENTER)

    browser.open(server, "commit", project="closed")
    sign_in("dwc_" + "0" * 64)
    browser.until(lambda: "not one of this server's" in browser.texts("[role=alert]")[0])
    sign_in(f" {token} ")
    browser.until(lambda: browser.texts("h1, .account") == ["Account", "Commit c1"])
    assert token not in browser.driver.current_url
    browser.follow("Account")
    assert browser.texts("h2") == ["<b>me"]

    dwarfcov("token", "revoke", "1", "--db", server.db)
    browser.open(server, "trend", project="closed")
    assert browser.texts("h2") == ["Token 1 was revoked"]
    browser.find("form button[type=button]").click()
    browser.until(lambda: "is private" in "".join(browser.texts("h2")))


def test_an_expired_run_shows_its_totals(browser, dwarfcov, serve):
    server = serve("--http", "127.0.0.1:0")
    server.submit_history([{"a.c": function("f1")}, {"a.c": function("f2")}])
    dwarfcov("expire", "--keep-detail", "0", "--db", server.db)
    browser.open(server, "commit", project="demo", commit="c1")
    assert browser.column("variants", "Variant") == ["stock"]
    assert "have expired" in browser.texts(".notice")[0]
