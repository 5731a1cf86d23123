"""The tarball, unpacked by an ordinary user in a Debian 13 that has nothing else."""

import json
import os
import re
import shutil
import subprocess
import urllib.request

import pytest

from harness import ROOT, TIMEOUT, run
from sources import KEPT, LOST

AS_ROOT = ["sudo"] * (os.geteuid() != 0)
TOP = "/home/my tools/dwarfcov"


class BareSystem:
    def __init__(self, folder):
        self.root, self.home = folder / "root", folder / "home"
        self.top = self.home / "my tools/dwarfcov"
        self.top.mkdir(parents=True)

    def command(self, *arguments):
        return [*AS_ROOT, "bwrap", "--die-with-parent", "--bind", self.root, "/", "--bind",
                self.home, "/home", "--proc", "/proc", "--dev", "/dev", "--chdir", "/home",
                "--clearenv", "--setenv", "HOME", "/home", "--setenv", "PATH", "/usr/bin",
                "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups",
                "/home/link", *arguments]

    def __call__(self, *arguments, code=0):
        return run(*self.command(*arguments), code=code).stdout


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    system = BareSystem(folder)
    run(ROOT / "deploy/make-tarball.sh", folder)
    tarball, = folder.glob("dwarfcov-*-linux-x86_64.tar.gz")
    run("sha256sum", "--check", f"{tarball}.sha256", cwd=folder)
    run("tar", "-xzf", tarball, "--strip-components=1", cwd=system.top)
    (system.home / "link").symlink_to(f"{TOP}/bin/dwarfcov")
    system.home.chmod(0o777)
    for name, text in (("old", KEPT), ("new", LOST)):
        (system.home / "a.c").write_text(text)
        run("clang-22", "-O2", "-g", "-shared", "-fPIC", "a.c", "-o", f"{name}.so", cwd=system.home)
    run(*AS_ROOT, "debootstrap", "--variant=minbase", "trixie", system.root)
    assert not any((system.root / "usr/bin" / name).exists() for name in ("git", "gcc", "bwrap"))
    yield system
    run(*AS_ROOT, "rm", "-rf", "--one-file-system", folder)


def test_it_reads_and_compares_binaries(bare):
    assert json.loads(bare("analyze", "old.so", "--format", "json")) == json.loads(run(
        ROOT / "build/bin/dwarfcov", "analyze", "old.so", "--format", "json", cwd=bare.home).stdout)
    assert "seen" in bare("compare", "old.so", "new.so")
    shutil.copy(ROOT / "tests/cases/epilogue-slot.c", bare.home)
    run("clang-22", "-O2", "-g", "-c", "epilogue-slot.c", cwd=bare.home)
    assert "epilogue-slot.c" in bare("lint", "epilogue-slot.o", code=1)


def test_it_gates_on_a_binary(bare):
    shutil.copy(bare.home / "old.so", bare.home / "app.so")
    assert "NO BASE" in bare("ci", "--binary", "app.so", "--commit", "one", code=4)
    shutil.copy(bare.home / "new.so", bare.home / "app.so")
    assert "REGRESSED" in bare("ci", "--binary", "app.so", "--commit", "two", "--base", "one",
                               code=1)


def test_it_serves(bare):
    with subprocess.Popen(bare.command("serve", "--db", "server.db", "--listen", "127.0.0.1:0",
                                       "--http", "127.0.0.1:0"),
                          stderr=subprocess.PIPE, text=True) as server:
        try:
            log = ""
            while not (address := re.search(r"Serving .* on (127\.0\.0\.1:\d+)\D", log)):
                log += (line := server.stderr.readline())
                assert line, log
            bare("analyze", "old.so", "--record", "--project", "demo", "--server", address[1])
            assert "work" in bare("show", "--project", "demo", "--server", address[1])
            url = re.search(r"The dashboard is at (http.*/)", log)[1]
            assert b"dashboard.js" in urllib.request.urlopen(url, timeout=TIMEOUT).read()
        finally:
            server.terminate()


def test_doctor_lists_what_the_rest_needs(bare):
    checks = json.loads(bare("doctor", "--format", "json", code=1))["checks"]
    advice = {check["subject"]: check["advice"] for check in checks if check.get("advice")}
    assert "installation" not in advice and "database" not in advice
    assert "clang-22" in advice["toolchain"] and "bubblewrap" in advice["sandbox"]
    assert "git" in advice


def test_it_compiles_with_the_compilers_of_a_machine_that_has_them(bare, tmp_path):
    for toolchain in ("clang-22", ROOT / "build/llvm-21/bin/clang"):
        result = json.loads(run(bare.top / "bin/dwarfcov", "measure", "a.c", "--format", "json",
                                "--toolchain", toolchain, cwd=bare.home,
                                env={"PATH": "/usr/bin", "HOME": tmp_path}).stdout)
        assert result["variants"][-1]["name"] == "best"


def test_each_bundled_library_has_its_licence(bare):
    licences = bare.top / "share/doc/dwarfcov/licences"
    libraries = list((bare.top / "lib/dwarfcov/libraries").iterdir())
    assert len(libraries) > 20 and not any(path.name == "libc.so.6" for path in libraries)
    for library in libraries:
        owners = run("dpkg-query", "--search", f"*/lib/x86_64-linux-gnu/{library.name}").stdout
        package = owners.split(":")[0]
        assert f"\n{package}: " in (licences / "README").read_text()
        assert "opyright" in (licences / f"{package}.txt").read_text()
