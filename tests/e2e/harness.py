"""Runs the built command as a user would."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TEST_BUILD_DIR", ROOT / "build"))
DWARFCOV = BUILD / "bin/dwarfcov"
PLUGIN = BUILD / "lib/dwarfcov/libdwarfcov-passes.so"
CASES = ROOT / "tests/cases"
CORPUS = ROOT / "tests/corpus"
TIMEOUT = 900
# A clang that cannot load the plugin, as cmake/packages/test.txt has it for this system.
OLD_CLANG = "clang-14" if shutil.which("clang-14") else "clang-17"


def run(*arguments, code=0, **options):
    """Runs a program, and fails the test unless it exits with `code` (any, if that is None)."""
    result = subprocess.run(
        [str(argument) for argument in arguments],
        capture_output=True, text=True, errors="replace", timeout=TIMEOUT, **options)
    assert code in (None, result.returncode), (
        f"{arguments} exited with {result.returncode}\n{result.stdout}\n{result.stderr}")
    return result


def flags(variant, *options):
    """The one flag that builds as `variant`."""
    return run(DWARFCOV, "flags", variant, *options).stdout.strip()


class Dwarfcov:
    def __init__(self, home):
        self.home = home
        self.cwd = home / "project"
        self.cwd.mkdir()
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "XDG_CACHE_HOME": str(home / "cache"),
            "XDG_DATA_HOME": str(home / "data"),
            **{name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")},
        }

    def __call__(self, *arguments, code=0, cwd=None, env=None):
        return run(DWARFCOV, *arguments, code=code, cwd=cwd or self.cwd,
                   env={**self.env, **(env or {})})

    def json(self, command, *arguments, **options):
        return json.loads(self(command, "--format", "json", *arguments, **options).stdout)

    def write(self, name, text):
        path = self.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def git(self, *arguments, when=0):
        date = f"{1700000000 + when} +0000"
        return run("git", "-c", "user.name=Test", "-c", "user.email=test@example.invalid",
                   *arguments, cwd=self.cwd,
                   env={**self.env, "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date},
                   ).stdout.strip()

    def commit(self, subject, when=0):
        """Commits every file, in a repository that the first call creates."""
        self.git("init", "-q", "-b", "main")
        self.git("add", "-A")
        self.git("commit", "-q", "--allow-empty", "-m", subject, when=when)
        return self.git("rev-parse", "HEAD")


def variants_of(result):
    return {variant["name"]: variant for variant in result["variants"]}


def count(result, variant, field):
    return int(variants_of(result)[variant]["totals"][field])
