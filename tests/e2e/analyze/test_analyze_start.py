"""bin/dwarfcov does a plain `analyze` by itself, and hands all else to the whole program."""

import shutil

import pytest

from binaries import CLANG
from harness import ROOT, run

# A sanitizer's tree has only the whole program.
FRONT = ROOT / "build/bin/dwarfcov"
WHOLE = ROOT / "build/lib/dwarfcov/dwarfcov"


def analyze(shop, program, *arguments, **env):
    result = run(program, "analyze", *arguments, code=None, cwd=shop.folder,
                 env={**shop.dwarfcov.env, **env})
    return result.returncode, result.stdout, result.stderr


def test_a_plain_analyze_loads_nothing_of_the_service(shop):
    shop.program(CLANG)
    code, _, loaded = analyze(shop, FRONT, "program", "--format=csv", "--limit", "3", "--threads",
                              "2", "--debug-dir", ".", "--arch", "x86_64", "--source-root", ".",
                              "--allow-partial", LD_DEBUG="files")
    assert code == 0 and "libprotobuf" in loaded
    for library in ("libgrpc", "libabsl", "libcrypto", "libsqlite", "libdw."):
        assert library not in loaded
    assert "libgrpc" in analyze(shop, FRONT, "program", "--no-record", LD_DEBUG="files")[2]


@pytest.mark.parametrize("arguments", [
    ["program"], ["program", "--format", "json"], ["program", "--format", "yaml"], ["absent"],
    ["--limit", "1"], ["program", "--limit"], ["program", "--bogus"], ["program", "--help"],
    ["program", "--function", "main"], ["program", "--", "-O2"],
], ids=" ".join)
def test_both_programs_answer_alike(shop, arguments):
    shop.program(CLANG)
    assert analyze(shop, FRONT, *arguments) == analyze(shop, WHOLE, *arguments)


def test_settings_apply(shop):
    shop.program(CLANG)
    command = ("program", "--format", "json")
    assert '"one"' in analyze(shop, FRONT, *command, DWARFCOV_PROJECT="one")[1]
    shop.write("dwarfcov.toml", 'project = "two"\n[compare]\nmax-drop = 1\n')
    assert '"two"' in analyze(shop, FRONT, *command)[1]


def test_a_missing_whole_program_is_named(shop):
    (shop.folder / "bin").mkdir()
    result = run(shutil.copy(FRONT, shop.folder / "bin"), "doctor", code=2)
    assert f"cannot run {shop.folder}/lib/dwarfcov/dwarfcov: No such file" in result.stderr
