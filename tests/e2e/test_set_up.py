"""The set-up installs what this system needs, and notices what an upgrade has replaced."""

import os

from harness import ROOT, run

PROJECT = """cmake_minimum_required(VERSION 3.25)
project(demo CXX)
add_executable(demo main.cpp other.cpp)
target_compile_options(demo PRIVATE "SHELL:-Xclang -fno-pch-timestamp")
target_include_directories(demo SYSTEM PRIVATE ../system)
target_precompile_headers(demo PRIVATE <answer.h>)
set_source_files_properties(other.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)
"""


def test_a_header_or_compiler_with_an_old_date_is_noticed(dwarfcov):
    def install(name, text):
        """As dpkg does it, with the date of the package."""
        path = dwarfcov.write(f"../{name}", text)
        path.chmod(0o755)
        os.utime(path, (1_600_000_000, 1_600_000_000))
        return path

    def build():
        run("bash", "-ec", "source cmake/set-up.sh; build", cwd=dwarfcov.cwd)
        return (run(dwarfcov.cwd / "build/demo", code=None).returncode,
                (dwarfcov.cwd / "build/CMakeFiles/demo.dir/other.cpp.o").stat().st_mtime_ns)

    dwarfcov.write("CMakeLists.txt", PROJECT)
    dwarfcov.write("main.cpp", "int main() { return ANSWER + COMPILER; }")
    dwarfcov.write("other.cpp", "")
    dwarfcov.write("cmake/set-up.sh", (ROOT / "cmake/set-up.sh").read_text())
    install("system/answer.h", "#define ANSWER 1")
    compiler = install("compiler", '#!/bin/sh\nexec clang++-22 -DCOMPILER=0 "$@"')
    run("cmake", "-B", "build", "-GNinja", f"-DCMAKE_CXX_COMPILER={compiler}", cwd=dwarfcov.cwd)
    answer, untouched = build()
    assert answer == 1
    install("system/answer.h", "#define ANSWER 20")
    assert build() == (20, untouched)
    install("compiler", '#!/bin/sh\nexec clang++-22 -DCOMPILER=100 "$@"')
    assert build()[0] == 120


def test_an_unknown_system_gets_a_list_and_no_installation(dwarfcov):
    dwarfcov.write("cmake/set-up.sh", (ROOT / "cmake/set-up.sh").read_text())
    dwarfcov.write("cmake/packages/demo.txt", "# Demo\nbash\nabsent\nold 12\nnew 13\n")
    dwarfcov.write("tools/apt-get", '#!/bin/sh\necho "$@" >>asked').chmod(0o755)

    def install(system, code=0, **env):
        return run("bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "0", "--ro-bind",
                   dwarfcov.write("os-release", system), os.path.realpath("/etc/os-release"),
                   "bash", "-ec", "source cmake/set-up.sh; install_packages demo", code=code,
                   cwd=dwarfcov.cwd, env={"PATH": f"{dwarfcov.cwd}/tools:/usr/bin", **env}).stderr

    listed = install("ID=fedora\nVERSION_ID=43", code=2)
    assert "fedora 43" in listed and "\n  absent\n  new\n" in listed
    assert install("ID=fedora", DWARFCOV_PACKAGES_INSTALLED="1") == ""
    assert not (dwarfcov.cwd / "asked").exists()
    for release, package in ((12, "old"), (13, "new")):
        install(f'ID=debian\nVERSION_ID="{release}"')
        assert (dwarfcov.cwd / "asked").read_text().endswith(f" absent {package}\n")
