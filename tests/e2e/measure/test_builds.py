"""`dwarfcov measure -p`: compilation databases, with the flags that real builds use."""

import json
import shutil

import pytest

from harness import count, run
from sources import function

STOCK = ["--variants", "stock"]


def write_database(dwarfcov, *entries):
    dwarfcov.write("build/compile_commands.json", json.dumps(
        [{"directory": str(dwarfcov.cwd / "build"), **entry} for entry in entries]))


def test_a_build_s_own_flags_give_the_result_of_a_plain_compile(dwarfcov):
    dwarfcov.write("src/a.c", '#include "config.h"\nstatic int unused;\n' + function("NAME"))
    dwarfcov.write("build/gen dir/config.h", "#if LEVEL != 3\n#error\n#endif\n")
    dwarfcov.write("build/flags.rsp", '-DLEVEL=3\r\n"-Igen dir"\r\n')
    write_database(
        dwarfcov,
        {"file": "../src/a.c",
         "command": "ccache /usr/bin/cc @flags.rsp -DNAME=f -O2 -g -Wall -Werror -flto=auto -pipe "
                    "-MD -MT a.o -MF a.o.d -gsplit-dwarf -o a.o -c ../src/a.c"},
        {"file": "../src/start.S", "arguments": ["cc", "-c", "../src/start.S"]})
    result = dwarfcov.json("measure", "-p", "build", *STOCK)
    plain = dwarfcov.json("measure", "src/a.c", *STOCK, "--", "-DLEVEL=3", "-DNAME=f",
                          "-Ibuild/gen dir")
    assert result["variants"][:-1] == plain["variants"]
    notes = "\n".join(result["notes"])
    assert "-flto=auto is left out" in notes and "start.S" in notes
    assert not list(dwarfcov.cwd.rglob("a.o*"))


def test_a_cmake_project_with_a_precompiled_and_a_generated_header(dwarfcov):
    dwarfcov.write("CMakeLists.txt", """cmake_minimum_required(VERSION 3.25)
project(demo CXX)
file(WRITE ${PROJECT_BINARY_DIR}/generated.h "#define NAME generated")
add_library(demo a.cpp)
target_include_directories(demo PRIVATE ${PROJECT_BINARY_DIR})
target_precompile_headers(demo PRIVATE common.h)
""")
    dwarfcov.write("common.h", "#pragma once\nusing Number = int;\n")
    dwarfcov.write("a.cpp", '#include "generated.h"\nNumber n;\n' + function("NAME"))
    for compiler in ("clang++-22", "g++"):
        build = dwarfcov.home / compiler
        run("cmake", "-S", dwarfcov.cwd, "-B", build, "-GNinja", "-DCMAKE_BUILD_TYPE=Release",
            f"-DCMAKE_CXX_COMPILER={compiler}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        run("ninja", "-C", build)
        assert count(dwarfcov.json("measure", "-p", build, *STOCK), "stock", "variables") == 3
        row, = dwarfcov.json("show")["functions"]
        assert (row["file"], row["function"]) == ("a.cpp", "generated(int, int)")


def test_files_narrow_a_build_and_without_drops_a_flag(dwarfcov):
    for name in "ab":
        dwarfcov.write(f"{name}.c", function(name))
    write_database(dwarfcov, *(
        {"file": f"../{name}.c", "command": f"gcc -O2 -fipa-pta -c ../{name}.c"} for name in "ab"))
    assert "only gcc takes: -fipa-pta" in dwarfcov("measure", "-p", "build", *STOCK).stderr
    assert "-fipa-typo" in dwarfcov("measure", "-p", "build", "--", "-fipa-typo", code=3).stderr
    result = dwarfcov.json("measure", "-p", "build", "b.c", *STOCK, "--without=-fipa-*")
    assert result["progress"]["units"] == 1
    assert result["notes"] == ["flags that match -fipa-* are left out",
                               "only the named files of the build are measured"]


def test_without_drops_a_flag_whole_and_a_missing_level_is_noted(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    write_database(dwarfcov, {"file": "../a.c", "command": "cc -Xclang -load -Xclang lint.so "
                              "-mllvm -no-such-option -s -z now -c ../a.c"})
    result = dwarfcov.json("measure", "-p", "build", *STOCK, "--without=-load", "--without=-no-*")
    assert result["setup"]["flags"] == ["-O2", "-g"]
    assert "-O2 is added" in result["notes"][-1]


@pytest.mark.parametrize("text, message", [
    (None, "No such file"),
    ("", "not valid JSON"),
    ('[{"file": "a.c",', "not valid JSON"),
    ("{}", "is a list of entries"),
    ("[]", "lists no file"),
    ('[{"file": "a.c", "command": "cc a.c"}]', 'entry 1: it has no "directory"'),
    ('[{"file": "a.c", "directory": "."}]', "entry 1: it has neither"),
    ('[{"file": "a.c", "directory": ".", "arguments": [1]}]', "not a list of strings"),
    pytest.param("[" * 100000, "levels of nesting", id="deep"),
])
def test_a_bad_database_is_named_with_the_cause(dwarfcov, text, message):
    (dwarfcov.cwd / "build").mkdir()
    if text is not None:
        dwarfcov.write("build/compile_commands.json", text)
    error = dwarfcov("measure", "-p", "build", code=2).stderr
    assert "build/compile_commands.json" in error and message in error


def test_a_precompiled_header_with_too_long_a_name_is_an_error(dwarfcov):
    dwarfcov.write("a.c", function("f"))
    write_database(dwarfcov, {"file": "../a.c", "command": f"cc -include-pch {'a' * 300}.pch"})
    assert "cannot find the source of the precompiled header" in dwarfcov(
        "measure", "-p", "build", code=2).stderr


def test_an_entry_whose_file_is_the_root_directory_is_an_error(dwarfcov):
    write_database(dwarfcov, {"file": "/", "command": "cc -x c"})
    assert "Is a directory" in dwarfcov("measure", "-p", "build", *STOCK, code=3).stderr


def test_zlib_through_cmake_and_a_server(dwarfcov, server, zlib):
    shutil.copytree(zlib, dwarfcov.cwd, dirs_exist_ok=True)
    run("cmake", "-S", dwarfcov.cwd, "-B", dwarfcov.cwd / "build",
        "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DCMAKE_BUILD_TYPE=RelWithDebInfo")
    where = ["--server", server.address, "--project", "zlib"]
    result = dwarfcov.json("measure", "-p", "build", *where, "--variants", "off,propagate,backup")
    assert result["progress"]["units"] >= 15
    assert len({variant["code_digest"] for variant in result["variants"]}) == 1
    off, propagate, backup = (count(result, name, "covered_bytes")
                              for name in ("off", "propagate", "backup"))
    assert 0 < off < propagate < backup
    row, = dwarfcov.json("show", *where, "--function", "deflate_slow")["functions"]
    assert row["file"] == "deflate.c"


def test_a_command_is_split_as_the_shell_would(dwarfcov):
    dwarfcov.write("src/a.c", "#if SEP == 9\n" + function("f") + "#endif\nchar name[] = NAME;\n")
    command = r"""cd ../src && clang-22 -O2 -g '-DSEP='"'"'\t'"'"'' -DNAME=\"a\ b\" -c a.c 2> log"""
    write_database(dwarfcov, {"file": "../src/a.c", "command": command})
    run("sh", "-c", command, cwd=dwarfcov.cwd / "build")
    assert count(dwarfcov.json("measure", "-p", "build", *STOCK), "build", "variables") == 3
    write_database(dwarfcov, {"file": "../src/a.c", "command": "cc '-DX -c a.c"})
    assert "does not end" in dwarfcov("measure", "-p", "build", code=2).stderr


def test_databases_as_bear_and_ninja_write_them(dwarfcov):
    dwarfcov.write("a.c", function("f") + "int sink(int x) { return x; }\nint main() {}\n")
    run("bear", "--", "clang-22", "-O2", "-g", "-o", "a", "a.c", cwd=dwarfcov.cwd)
    by_bear = dwarfcov.json("measure", "-p", ".", *STOCK)
    assert by_bear["progress"]["units"] == 1

    dwarfcov.write("CMakeLists.txt", "cmake_minimum_required(VERSION 3.20)\nproject(p C)\n"
                   "add_executable(a a.c)\n")
    run("cmake", "-GNinja", "-B", "build", "-DCMAKE_C_COMPILER=clang-22",
        "-DCMAKE_BUILD_TYPE=RelWithDebInfo", cwd=dwarfcov.cwd)
    entries = json.loads(run("ninja", "-C", dwarfcov.cwd / "build", "-t", "compdb").stdout)
    write_database(dwarfcov, *entries, {
        "file": "../k.cu", "command": "nvcc --generate-code=arch=compute_52 -x cu -c ../k.cu"})
    by_ninja = dwarfcov.json("measure", "-p", "build", *STOCK)
    assert by_ninja["variants"] == by_bear["variants"] and "k.cu" in by_ninja["notes"][0]


@pytest.mark.parametrize("compiler", ["gcc", "clang-22"])
def test_meson_s_precompiled_header(dwarfcov, compiler):
    dwarfcov.write("pch/p.h", "#define NAME f\ntypedef int Number;\n")
    dwarfcov.write("a.c", "Number n;\n" + function("NAME"))
    dwarfcov.write("meson.build", "project('m', 'c')\nlibrary('a', 'a.c', c_pch: 'pch/p.h')\n")
    run("meson", "setup", "--buildtype=debugoptimized", "build", cwd=dwarfcov.cwd,
        env={**dwarfcov.env, "CC": compiler})
    assert count(dwarfcov.json("measure", "-p", "build", *STOCK), "build", "variables") == 3


def test_a_cross_gcc_gives_the_target_and_its_headers(dwarfcov):
    dwarfcov.write("a.c", "#include <avr/io.h>\n" + function("f"))
    write_database(dwarfcov, {"file": "../a.c",
                              "command": "avr-gcc -mmcu=atmega328p -Os -gdwarf-4 -c ../a.c"})
    result = dwarfcov.json("measure", "-p", "build", *STOCK)
    assert result["series"] == "clang-22/avr"
    assert count(result, "stock", "variables") == count(result, "build", "variables") == 3


def test_a_header_for_any_target_is_found_for_a_cross_one(dwarfcov):
    dwarfcov.write("a.c", "#include <stb/stb_image_write.h>\n" + function("f"))
    dwarfcov("measure", "a.c", *STOCK, "--target", "aarch64-linux-gnu")
