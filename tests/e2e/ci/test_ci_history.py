"""`dwarfcov backfill` and `bisect`."""

import json
import shutil

from harness import OLD_CLANG, run
from sources import KEPT, LOST, function

STOCK = ["--variants", "stock"]


def commit_each(dwarfcov, texts):
    commits = []
    for number, text in enumerate(texts):
        dwarfcov.write("src/a.c", '#include "sink.h"\n' + text)
        dwarfcov.write("include/sink.h", f"// Step {number}\n")
        commits.append(dwarfcov.commit(f"Step {number}", number))
    return commits


def commits_of(trend):
    return [point["commit"] for point in trend["points"]]


def test_backfill_leaves_the_work_tree_alone_and_resumes(dwarfcov):
    commits = commit_each(dwarfcov, [KEPT, KEPT, "not C", KEPT + function("f"), LOST])
    dwarfcov.write("src/b.c", function("g"))
    commits.append(dwarfcov.commit("Another file", 9))
    dwarfcov.write("src/a.c", "work in progress")
    dwarfcov.write("include/sink.h", "#error work in progress")

    def snapshot():
        return {path: path.stat().st_mtime_ns for path in dwarfcov.cwd.rglob("*") if path.is_file()}

    def backfill(commits, code):
        return dwarfcov("backfill", commits, "a.c", "b.c", *STOCK,
                        "--", f"-I{dwarfcov.cwd}/include", cwd=dwarfcov.cwd / "src",
                        code=code).stderr

    before = snapshot()
    assert "[3/3]" in backfill("HEAD~3..HEAD", 0)
    log = backfill("main", 3)
    assert "1 of 6 commits could not be measured" in log
    assert log.count("Compiling: 0/") == 3
    assert snapshot() == before
    trend = dwarfcov.json("trend")
    assert commits_of(trend) == commits[:2] + commits[3:]
    assert [point["totals"]["variables"] for point in trend["points"]] == ["2", "2", "5", "2", "5"]
    assert dwarfcov.json("show")["run"]["notes"] == []

    for arguments, message in [(["nope..HEAD", "src/a.c"], "does not know the commit 'nope'"),
                               (["HEAD..HEAD~1", "src/a.c"], "the older one goes first"),
                               (["HEAD", "src/a.c", "typo.c"], "typo.c: no such file"),
                               (["HEAD", "-p", "build"], "--configure")]:
        assert message in dwarfcov("backfill", *arguments, code=2).stderr


def test_bisect_finds_the_commit_in_few_steps(dwarfcov):
    commits = commit_each(dwarfcov, [KEPT] * 5 + [LOST] * 11)
    bisect = ["bisect", commits[0], "HEAD", "src/a.c"]
    printed = dwarfcov(*bisect, "--variable", "work:seen", "--", "-Iinclude")
    assert printed.stdout.startswith(f"The loss first shows at {commits[5][:10]}: Step 5")
    assert printed.stderr.count("Trying") == 6
    for variable, message in (("work:count", "lost nothing"), ("work:typo", "matches")):
        failed = dwarfcov(*bisect, "--variable", variable, "--", "-Iinclude", code=2)
        assert message in failed.stderr
    for ends, message in [(["", "HEAD"], "name two commits"), (["HEAD~1", ""], "name two commits"),
                          (["nope", "HEAD"], "does not know the commit 'nope'"),
                          (["HEAD~3..HEAD~1", "HEAD"], "does not know the commit")]:
        assert message in dwarfcov("bisect", *ends, "src/a.c", code=2).stderr


def test_bisect_names_the_commits_that_it_could_not_rule_out(dwarfcov):
    commits = commit_each(dwarfcov, [KEPT, KEPT, "not C", LOST, LOST])
    # Runs with other flags must not be taken for this search's.
    dwarfcov("backfill", "main", "src/a.c", *STOCK, "--", "-Iinclude", "-O0", code=3)
    result = dwarfcov.json("bisect", commits[0], "HEAD", "src/a.c", "--", "-Iinclude", code=3)
    assert (result["commit"], result["unmeasured"]) == (commits[3], [commits[2]])


def test_the_commits_can_be_a_compiler_s_while_the_sources_stay(dwarfcov):
    fixed = dwarfcov.home / "fixed"
    fixed.mkdir()
    (fixed / "a.c").write_text(KEPT)
    commits = []
    for when, compiler in enumerate([OLD_CLANG, "clang-22"]):
        dwarfcov.write("version", compiler)
        commits.append(dwarfcov.commit(f"Become {compiler}", when))
    trend = dwarfcov.json(
        "backfill", "main", "a.c", *STOCK, "--repository", dwarfcov.cwd,
        "--toolchain", dwarfcov.cwd / "clang",
        "--configure", 'ln -sf "$(command -v "$(cat version)")" clang', cwd=fixed)
    assert (trend["project"], commits_of(trend)) == ("project", commits)
    assert [point["changes"] for point in trend["points"]] == [[], ["compiler"]]


def test_a_regression_planted_in_zlib_fails_the_gate_at_its_commit_alone(dwarfcov, server, zlib):
    shutil.copytree(zlib, dwarfcov.cwd, dirs_exist_ok=True)
    dwarfcov.write("dwarfcov.toml", f'server = "{server.address}"\nvariants = "stock"\n'
                   "max-drop = 0.5\nmax-function-drop = 5\n")

    def commit(subject, name, old, new):
        text = (dwarfcov.cwd / name).read_text()
        assert old in text
        dwarfcov.write(name, text.replace(old, new, 1))
        return dwarfcov.commit(subject)

    dwarfcov.commit("Import zlib")
    commits = [
        commit("Move lines", "adler32.c", '#include "zutil.h"', '\n\n#include "zutil.h"'),
        commit("Plant the loss", "compress.c", "uInt max =", "uInt max __attribute__((nodebug)) ="),
        commit("Add a function", "uncompr.c", '#include "zlib.h"',
               '#include "zlib.h"\n' + function("added"))]
    build = ["-p", "build", "adler32.c", "compress.c", "uncompr.c", "inftrees.c", "--configure",
             "cmake -B build -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DCMAKE_BUILD_TYPE=RelWithDebInfo"]
    dwarfcov("backfill", "main", *build)
    results = [dwarfcov.json("compare", f"{commit}~1", commit, code=code)
               for commit, code in zip(commits, (0, 1, 0))]
    loss, = results[1]["comparison"]["losses"]
    assert (loss["variable"]["name"], loss["variable"]["file"]) == ("max", "compress.c")
    found = dwarfcov.json("bisect", "HEAD~3", "HEAD", *build, "--variable", "compress2:max")
    assert found["commit"] == commits[1]
    assert run("git", "status", "--porcelain", cwd=dwarfcov.cwd).stdout == ""


def test_backfill_moves_a_database_s_absolute_paths_into_each_commit(dwarfcov):
    root = dwarfcov.cwd
    dwarfcov.write("src/a.c", '#include "body.h"\n')
    dwarfcov.write("include/body.h", KEPT)
    dwarfcov.commit("Two variables", 1)
    dwarfcov.write("include/body.h", KEPT + function("f"))
    dwarfcov.write("src/b.c", function("g"))
    dwarfcov.commit("Eight", 2)
    database = dwarfcov.write("../compile_commands.json", json.dumps([
        {"directory": f"{root}/obj", "file": f"{root}/src/{name}",
         "command": f"cc -O2 -g -I{root}/include -c {root}/src/{name}"}
        for name in ("a.c", "b.c")]))
    backfill = ["backfill", "main", "-p", ".", *STOCK, "--configure", f"cp {database} ."]
    trend = dwarfcov.json(*backfill)
    assert [point["totals"]["variables"] for point in trend["points"]] == ["2", "2", "8", "8"]

    dwarfcov.write("src/a.c", f'#include "{root}/include/body.h"\n')
    dwarfcov.commit("Include by an absolute path", 3)
    assert "from your work tree" in dwarfcov(*backfill, code=3).stderr
