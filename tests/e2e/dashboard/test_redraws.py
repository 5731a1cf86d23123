"""A redraw keeps what the user is doing, and a failure is shown as one."""

from selenium.webdriver import Keys

from serving import api
from sources import HANG, HANG_FLAGS, KEPT, LOST, function

SLOWLY = "new Promise(done => setTimeout(done, 300)).then(pass)"


def sign_in(browser, token):
    browser.find("input[type=password]").send_keys(token, Keys.ENTER)
    browser.until(lambda: browser.texts(".account") == ["Account"])
    browser.settle()


def test_typing_goes_on_while_the_comparison_is_drawn_again(browser, web):
    web.submit_history([{"a.c": KEPT}] * 4)

    def retype(side, text):
        browser.find(f"[data-focus='{side} commit or branch']").click()
        browser.driver.switch_to.active_element.send_keys(Keys.CONTROL, "a", Keys.NULL, text)

    def sides():
        return browser.place()[1]["base"], browser.place()[1]["commit"]

    browser.open(web, "compare", project="demo")
    browser.intercept("GetReport", SLOWLY)
    retype("Base", "c1")
    retype("Head", "c")
    browser.settle()
    browser.press("2", Keys.ENTER)
    assert sides() == ("c1", "c2")
    retype("Base", "c3")
    browser.follow("Swap sides")
    assert sides() == ("c2", "c3")


def test_the_focus_stays_through_a_new_run_and_through_enter(browser, web):
    web.submit({"a.c": KEPT}, variants=["propagate", "backup", "stock"], audits=["lint"])
    browser.open(web, "runs", project="demo")
    browser.search("runs", "ma")
    web.submit_history([{"a.c": KEPT}], first=2, variants=["propagate", "backup"])
    browser.until(lambda: browser.column("runs", "Run") == ["2", "1"])
    browser.press("in")
    assert browser.place()[1]["runs.search"] == "main"

    browser.open(web, "gains", project="demo")
    browser.run("document.querySelector('canvas').focus()")
    browser.press(Keys.LEFT, Keys.LEFT, Keys.ENTER)
    assert browser.texts("h1") == ["Gains at c1"]
    assert browser.driver.switch_to.active_element.tag_name == "canvas"
    browser.follow("Audits")
    browser.find("[aria-label=lint] a").send_keys(Keys.ENTER)
    browser.settle()
    assert browser.driver.switch_to.active_element.text == browser.place()[1]["variant"]


def test_links_and_back_keep_the_tables_state(browser, web):
    web.submit({"a.c": "".join(function(f"f{index}") for index in range(60))},
               variants=["stock", "best"])
    browser.open(web, "commit", project="demo", **{"functions.search": "f1"})
    browser.search("functions", "")
    browser.sort("functions", "Function")
    browser.follow("best", within="[aria-label=variants]")
    assert browser.column("functions", "Function")[:3] == ["f0", "f1", "f2"]
    browser.find(".table-footer button").click()
    browser.settle()
    browser.run("scrollTo(0, document.body.scrollHeight)")
    scrolled = browser.run("return scrollY")
    browser.follow("f59", within="[aria-label=functions]")
    assert browser.place()[1]["variant"] == "best"
    browser.driver.back()
    browser.settle()
    assert (len(browser.rows("functions")), browser.run("return scrollY")) == (60, scrolled)
    browser.follow("Compare")
    assert browser.place()[1]["variant"] == "best"


def test_a_failed_or_hung_call_is_an_error(browser, web):
    web.submit_history([{"a.c": KEPT}, {"a.c": LOST}])
    browser.open(web, "runs", project="demo")
    browser.intercept("GetReport", "Promise.resolve(new Response('', {status: 503}))")
    browser.follow("Compare")
    assert browser.texts(".notice span") == ["The server answered 503"]

    browser.reload()
    browser.run("const real = AbortSignal.timeout; AbortSignal.timeout = () => real(1000)")
    browser.intercept("GetTrend", "new Promise((_, fail) => options.signal.onabort = fail)")
    browser.follow("Trend")
    assert "did not answer" in browser.texts("[role=alert]")[0]


def test_short_runs_appear_and_progress_resumes_after_a_restart(browser, serve, web):
    browser.open(web)
    web.submit({"a.c": KEPT})
    browser.until(lambda: browser.texts("h2") == ["demo"])
    running = web.submit({"hang.cpp": HANG}, flags=HANG_FLAGS, wait=False, commit="c2")
    browser.until(lambda: browser.texts("[aria-label='running runs']"))
    web.stop()
    browser.until(lambda: browser.texts("[role=alert]"))
    again = serve("--http", web.url.split("/")[2])
    browser.until(lambda: not browser.texts("[role=alert]"))
    assert browser.column("running runs", "Commit") == ["c2"]
    again.stub.CancelRun(api.RunRequest(run_id=running.id), timeout=60)
    browser.until(lambda: not browser.texts("[aria-label='running runs']"))


def test_signing_out_or_revoking_clears_every_tab(browser, dwarfcov, web):
    web.submit({"a.c": function("secret")})
    token = dwarfcov("token", "create", "--scope", "read", "--project", "demo",
                     "--db", web.db).stdout.strip()
    browser.open(web, "commit", project="demo")
    sign_in(browser, token)
    first = browser.driver.current_window_handle
    browser.driver.switch_to.new_window("tab")
    browser.open(web, "account")
    browser.find("main button").click()
    browser.until(lambda: browser.texts("h1") == ["Sign in"])
    browser.driver.close()
    browser.driver.switch_to.window(first)
    browser.until(lambda: browser.texts("h1") == ["Sign in"])

    sign_in(browser, token)
    assert browser.column("functions", "Function") == ["secret"]
    dwarfcov("token", "revoke", "1", "--db", web.db)
    browser.until(lambda: browser.texts("h1") == ["Sign in"])


def test_a_token_that_sees_nothing_is_told_why(browser, dwarfcov, web):
    web.submit({"a.c": KEPT})
    token = dwarfcov("token", "create", "--scope", "read", "--project", "other",
                     "--db", web.db).stdout.strip()
    browser.open(web)
    sign_in(browser, token)
    assert "may see only the project 'other'" in browser.texts(".notice")[0]
    assert "DWARFCOV_TOKEN" in browser.texts("pre")[0]
