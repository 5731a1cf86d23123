"""The manual stays true: the tutorial's commands print what it shows, and its references resolve.

In a `console` block, a line that starts with "$ " is a command, and the lines below it are its
standard output, where "..." stands for any lines. A command must succeed, unless the next one is
`echo $?`, which shows how it ends.
"""

import os
import re
import shlex
from dataclasses import dataclass

import pytest

from harness import DWARFCOV, ROOT, run

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCED_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
INLINE_CODE = re.compile(r"`([^`]+)`")


@dataclass
class Step:
    command: str
    shown: str = ""


def steps_of(page):
    """Yields the page's commands, and one for each file that it tells the reader to save."""
    for block in FENCED_BLOCK.finditer(page):
        language, text = block.groups()
        if saved := re.search(r"Save this as `(.+)`:\s*\Z", page[:block.start()]):
            yield Step(f"printf %s {shlex.quote(text)} > {saved[1]}")
        elif language == "console":
            before, *steps = re.split(r"^\$ ", text, flags=re.M)
            assert not before, f"this output has no command: {before}"
            yield from (Step(*step.split("\n", 1)) for step in steps)
        else:
            # The tests' own set-up has made the build, so only this block is left out.
            assert text.startswith("./run"), f"this block is never run: {text}"


def matches(shown, printed):
    def without_hashes(text):
        return re.sub(r"\b[0-9a-f]{10}\b", "HASH", text)

    pattern = "".join(r"(?:.*\n)*" if line == "..." else re.escape(line) + r"\n"
                      for line in without_hashes(shown).splitlines())
    return re.fullmatch(pattern, without_hashes(printed)) is not None


def session_faults(page, dwarfcov):
    """Runs the page's commands in one shell, and yields what does not go as the page says."""
    steps = list(steps_of(page))
    # After each command comes its exit code between NULs. The subshell keeps it for `echo $?`.
    script = "".join(f"{step.command}\nstatus=$?; printf '\\0%d\\0' $status; (exit $status)\n"
                     for step in steps)
    dwarfcov.git("config", "--global", "user.name", "Test")
    dwarfcov.git("config", "--global", "user.email", "test@example.invalid")
    result = run("bash", "-c", script, code=None, cwd=dwarfcov.cwd,
                 env={**dwarfcov.env, "PATH": f"{DWARFCOV.parent}:{os.environ['PATH']}"})
    fields = result.stdout.split("\0")
    for step, following, printed, code in zip(steps, [*steps[1:], Step("")], fields[:-1:2],
                                              fields[1::2], strict=True):
        if code != "0" and following.command != "echo $?":
            yield f"`{step.command}` exited with {code}:\n{result.stderr}"
        elif not matches(step.shown, printed):
            yield f"`{step.command}` printed:\n{printed}"


def anchors_of(page):
    """The anchors that GitHub gives to the page's headings."""
    headings = re.findall(r"^#+ (.*)", FENCED_BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def broken_links(page):
    prose = INLINE_CODE.sub("", FENCED_BLOCK.sub("", page.read_text()))
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            yield link


def missing_paths(page):
    """Yields the words in code that start in a folder of the repository, and name nothing there."""
    text = page.read_text()
    code = [block for _, block in FENCED_BLOCK.findall(text)]
    code += INLINE_CODE.findall(FENCED_BLOCK.sub("", text))
    folders = [re.escape(entry.name) for entry in ROOT.iterdir()
               if entry.is_dir() and not entry.name.startswith(("build", ".git"))]
    paths = re.findall(rf"(?<![\w./~-])(?:\./(?=run\b)|(?=(?:{'|'.join(folders)})/))([\w./*-]+)",
                       "\n".join(code))
    return (path for path in paths if not any(ROOT.glob(path)))


def test_the_tutorial_goes_as_it_says(dwarfcov):
    page = (ROOT / "docs/tutorial.md").read_text()
    assert sum(step.command.startswith("dwarfcov ci") for step in steps_of(page)) == 2
    faults = list(session_faults(page, dwarfcov))
    assert not faults, "\n".join(faults)


def test_the_guide_from_a_crash_goes_as_it_says(dwarfcov):
    faults = list(session_faults((ROOT / "docs/guides/crash.md").read_text(), dwarfcov))
    assert not faults, "\n".join(faults)


@pytest.mark.parametrize("session, fault", [
    ("$ echo 89.7%\n89.6%\n", "printed"),
    ("$ seq 3\n1\n2\n", "printed"),
    ("$ seq 3\n...\n3\n...\n1\n", "printed"),
    ("$ false\n", "exited with 1"),
    ("$ true\n$ echo $?\n1\n", "printed"),
])
def test_a_wrong_session_is_noticed(dwarfcov, session, fault):
    found, = session_faults(f"```console\n{session}```\n", dwarfcov)
    assert fault in found


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_and_paths_resolve(page):
    assert [*broken_links(page), *missing_paths(page)] == []


def test_broken_links_and_paths_are_noticed(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("# The `top`\n[a](#the-top) [b](page.md#end) [c](gone.md)\n"
                    "`./run` `tests/run` `tests/gone.py --all`\n```\ncat docs/gone.md\n```\n")
    assert list(broken_links(page)) == ["page.md#end", "gone.md"]
    assert list(missing_paths(page)) == ["docs/gone.md", "tests/gone.py"]


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page for page in PAGES[2:] if f"]({page.relative_to(ROOT)})" not in readme] == []
