"""The formats of a comparison, each read by a parser of its own, and the recipes in deploy/."""

import json
import shutil
import threading
from html.parser import HTMLParser
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, unquote, urlparse
from xml.etree import ElementTree

import junitparser
import pytest
import yaml

from harness import DWARFCOV, ROOT, count, run
from sources import KEPT, LOST

NASTY = "=<script>x</script> \"a'|b\" [c](d) & @team.c"
FORMATS = ["markdown", "json", "junit", "sarif", "gitlab", "html", "badge"]


def reports_of(dwarfcov, *arguments, code):
    options = [word for name in FORMATS for word in ("--report", f"{name}=out/{name}")]
    dwarfcov(*arguments, *options, code=code)
    return {name: (dwarfcov.cwd / "out" / name).read_text() for name in FORMATS}


def measure(dwarfcov, commit, text, *arguments, **options):
    dwarfcov.write("a.c", text)
    return dwarfcov.json("measure", "a.c", "--variants", "stock", "--commit", commit, *arguments,
                         **options)


def sarif_run(text):
    """.ci/validate.sh checks it against the schema."""
    only, = json.loads(text)["runs"]
    return only


def junit_suite(text):
    suite, = junitparser.JUnitXml.fromstring(text.encode())
    return suite


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def test_every_format_names_the_loss_and_keeps_names_as_text(dwarfcov):
    names = ["--project", NASTY, "--series", NASTY]
    line = f"#line 1 {json.dumps(NASTY)}\n"
    measure(dwarfcov, "base", line + KEPT, *names)
    head = measure(dwarfcov, "head", line + LOST, *names)
    reports = reports_of(dwarfcov, "compare", "base", "head", *names, "--max-drop", 1, code=1)

    result, = sarif_run(reports["sarif"])["results"]
    place = result["locations"][0]["physicalLocation"]
    assert (unquote(place["artifactLocation"]["uri"]), place["region"]["startLine"]) == (NASTY, 3)
    assert result["level"] == "error" and "seen" in result["message"]["text"]

    issue, = json.loads(reports["gitlab"])
    assert issue["location"] == {"path": NASTY, "lines": {"begin": 3}}
    assert issue["severity"] == "major" and issue["check_name"] and issue["fingerprint"]

    suite = junit_suite(reports["junit"])
    assert (suite.name, suite.tests, suite.failures) == (f"dwarfcov {NASTY}", 2, 2)

    page = Page(reports["html"])
    assert f"{NASTY}:3" in page.text and "script" not in page.tags
    assert not page.attributes & {"src", "href"}

    marker, verdict, *rest = reports["markdown"].splitlines()
    assert marker.startswith("<!-- dwarfcov ") and verdict.startswith("### REGRESSED")
    row, = (row for row in rest if "| seen |" in row)
    assert row.replace("\\|", "").count("|") == 7
    assert "<script" not in row.replace("\\<", "") and "@team" not in row and "](" not in \
        row.replace("\\]", "")

    share = count(head, "stock", "covered_bytes") / count(head, "stock", "scope_bytes")
    assert ElementTree.fromstring(reports["badge"])[0].text == f"debug coverage: {share:.1%}"


def test_a_huge_regression_stays_within_the_consumers_limits(dwarfcov):
    def many(text):
        return "".join(text.replace("work", f"work_{'x' * 400}_{i}") for i in range(300))
    measure(dwarfcov, "base", many(KEPT))
    measure(dwarfcov, "head", many(LOST))
    reports = reports_of(dwarfcov, "compare", "base", "head", "--max-drop", 1, "--limit", 0, code=1)
    assert 20000 < len(reports["markdown"].encode()) <= 65536
    assert " of 300)" in reports["markdown"] and "Totals" in reports["markdown"]
    assert len({(case.classname, case.name) for case in junit_suite(reports["junit"])}) == 301
    assert len({issue["fingerprint"] for issue in json.loads(reports["gitlab"])}) == 300
    assert len(sarif_run(reports["sarif"])["results"]) == 300


def test_no_format_lets_a_partial_run_look_whole(dwarfcov):
    measure(dwarfcov, "base", KEPT)
    dwarfcov.write("broken.c", "not C")
    for files in (["a.c", "broken.c"], ["broken.c"]):
        reports = reports_of(dwarfcov, "ci", *files, "--variants", "stock", "--base", "base",
                             code=3)
        assert "### PARTIAL" in reports["markdown"] and "broken.c" in reports["markdown"]
        assert "PARTIAL" in Page(reports["html"]).text
        assert junit_suite(reports["junit"]).errors == 1
        assert not sarif_run(reports["sarif"])["invocations"][0]["executionSuccessful"]
        assert json.loads(reports["gitlab"])[0]["severity"] == "critical"
        assert "%" not in reports["badge"]
    assert "FORMAT=FILE" in dwarfcov("ci", "a.c", "--report", "pdf=x", code=2).stderr


@pytest.fixture
def github():
    """Keeps the comments of pull request 5 as GitHub's API does, among 100 of other people's."""
    comments = [{"id": number, "body": "Looks good"} for number in range(100)]

    class Api(BaseHTTPRequestHandler):
        def answer(self):
            url = urlparse(self.path)
            path = url.path.removeprefix("/repos/owner/project/issues/")
            sent = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            if self.headers["Authorization"] != "Bearer secret":
                return self.send_error(403)
            page = int(parse_qs(url.query).get("page", [1])[0])
            if (self.command, path) == ("POST", "5/comments"):
                comments.append({"id": len(comments), **sent})
            elif self.command == "PATCH":
                comments[int(path.removeprefix("comments/"))].update(sent)
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps(comments[(page - 1) * 100:page * 100]).encode())

        do_GET = do_POST = do_PATCH = answer

    with HTTPServer(("127.0.0.1", 0), Api) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", comments
        server.shutdown()


def commit_with_build(dwarfcov, text):
    dwarfcov.write("a.c", text)
    dwarfcov.write("dwarfcov.toml", 'variants = "stock"\n')
    dwarfcov.write("build/compile_commands.json", json.dumps(
        [{"directory": "..", "file": "a.c", "command": "cc -O2 -g -c a.c"}]))
    return dwarfcov.commit("A step")


def test_the_action_updates_one_comment_in_place(dwarfcov, github):
    url, comments = github

    def step(text, code, **env):
        return run(ROOT / "deploy/github/step.sh", code=code, cwd=dwarfcov.cwd, env={
            **dwarfcov.env, "RUNNER_TEMP": dwarfcov.home, "INPUT_BUILD_DIR": "build",
            "INPUT_SERVER": "", "INPUT_COMMAND": DWARFCOV, "INPUT_COMMENT": "true",
            "INPUT_TOKEN": "secret", "GITHUB_ACTIONS": "true", "GITHUB_API_URL": url,
            "GITHUB_REPOSITORY": "owner/project", "GITHUB_SHA": commit_with_build(dwarfcov, text),
            **env}).stdout

    assert "NO BASE" in step(KEPT, 0, GITHUB_REF="refs/heads/main")
    assert len(comments) == 100
    dwarfcov.git("checkout", "-q", "-b", "topic")
    request = {"GITHUB_REF": "refs/pull/5/merge", "GITHUB_HEAD_REF": "topic",
               "GITHUB_BASE_REF": "main"}
    for text, code, verdict in ((LOST, 1, "REGRESSED"), (KEPT, 0, "Passed")):
        step(text, code, **request)
        assert len(comments) == 101 and f"### {verdict}" in comments[100]["body"]
    assert "::warning::The comment" in step(KEPT, 0, **request, INPUT_TOKEN="read-only")


def test_the_gitlab_job_writes_the_artifacts_that_it_names(dwarfcov):
    job = yaml.safe_load((ROOT / "deploy/gitlab/dwarfcov.yml").read_text())[".dwarfcov"]
    for text, code in ((KEPT, job["allow_failure"]["exit_codes"]), (LOST, 1)):
        commit_with_build(dwarfcov, text)
        run("sh", "-ec", "\n".join(job["script"]), code=code, cwd=dwarfcov.cwd,
            env={**dwarfcov.env, **job["variables"], "DWARFCOV": DWARFCOV})
    for path in job["artifacts"]["reports"].values():
        assert "seen" in (dwarfcov.cwd / path).read_text()


def test_a_missing_base_fails_a_pipeline_once_the_project_has_history(dwarfcov):
    job = yaml.safe_load((ROOT / "deploy/gitlab/dwarfcov.yml").read_text())[".dwarfcov"]
    env = {**dwarfcov.env, **job["variables"], "DWARFCOV": DWARFCOV, "RUNNER_TEMP": dwarfcov.home,
           "INPUT_BUILD_DIR": "build", "INPUT_SERVER": "", "INPUT_COMMAND": DWARFCOV,
           "INPUT_COMMENT": "false"}
    for gitlab_code, github_code in ((4, 0), (3, 4)):
        shutil.rmtree(dwarfcov.cwd / ".git", ignore_errors=True)
        dwarfcov.commit(f"A start that is not measured, {gitlab_code}")
        commit_with_build(dwarfcov, KEPT)
        run("sh", "-ec", "\n".join(job["script"]), code=gitlab_code, cwd=dwarfcov.cwd, env=env)
        shutil.rmtree(dwarfcov.cwd / "dwarfcov-reports")
        run(ROOT / "deploy/github/step.sh", code=github_code, cwd=dwarfcov.cwd, env=env)
    sarif = json.loads((dwarfcov.home / "dwarfcov/reports/report.sarif").read_text())
    assert sarif["$schema"].endswith("sarif-2.1.0.json")
    assert sarif["runs"][0]["invocations"][0]["executionSuccessful"]
    assert {"fullDescription", "help"} < sarif["runs"][0]["tool"]["driver"]["rules"][0].keys()


def test_main_s_code_quality_report_has_nothing_that_a_merge_request_could_fix(dwarfcov):
    for text, code in ((KEPT, 4), (LOST, 1)):
        env = {"GITLAB_CI": "true", "CI_COMMIT_SHA": commit_with_build(dwarfcov, text),
               "CI_COMMIT_BRANCH": "main", "CI_DEFAULT_BRANCH": "main"}
        report = dwarfcov("ci", "-p", "build", "--format", "gitlab", env=env, code=code)
        assert report.stdout == "[]\n"
