"""`dwarfcov flags` in the build tools that users have, with and without LTO."""

import shutil

import pytest

from debuggers import frames_of_crash
from harness import BUILD, CASES, DWARFCOV, OLD_CLANG, PLUGIN, count, flags, run

# Only `best` shows the parameters of `load`, which is in a unit of its own.
HEADER, FAIL, CHECK, LOAD, MAIN = (
    (CASES / "values/clobbered-in-backtrace.c").read_text().splitlines(keepends=True))
RIGHT = {"id": "7", "size": "4096"}


@pytest.fixture
def project(dwarfcov):
    dwarfcov.write("load.c", "long check(long, long);\n" + LOAD)
    dwarfcov.write("main.c", HEADER + "long load(long, long);\n" + FAIL + CHECK + MAIN)
    # The linker must keep these as they are, or it would fold the arguments into them.
    dwarfcov.write("start.S", ".data\n.quad load, check, fail\n"
                              '.section .note.GNU-stack, "", @progbits\n')
    return dwarfcov.cwd


def text_of(program):
    run("llvm-objcopy-22", "--dump-section", f".text={program}.text", program, f"{program}.copy")
    return program.with_name(program.name + ".text").read_bytes()


@pytest.mark.parametrize("lto", ["", "-flto", "-flto=thin"])
def test_make(project, lto):
    (project / "Makefile").write_text(
        f"CC = clang-22\nFLAG = $(shell {DWARFCOV} flags $(VARIANT) {'--lto' if lto else ''})\n"
        f"CFLAGS = -O2 -g -Werror {lto} $(FLAG)\nASFLAGS = $(CFLAGS)\n"
        "$(VARIANT): main.o load.o start.o\n\t$(CC) $(CFLAGS) -fuse-ld=lld $^ -o $@\n")
    for variant in ("stock", "best"):
        assert run("make", "-B", f"VARIANT={variant}", cwd=project).stderr == ""
    assert text_of(project / "best") == text_of(project / "stock")
    assert frames_of_crash(project / "stock")["load"] != RIGHT
    assert frames_of_crash(project / "best")["load"] == RIGHT


def test_cmake_with_thin_lto(project):
    (project / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(a C ASM)\n"
        "add_library(load STATIC load.c)\nadd_executable(a main.c start.S)\n"
        "target_link_libraries(a load)\n")
    run("cmake", "-G", "Ninja", "-B", "out", "-DCMAKE_C_COMPILER=clang-22",
        "-DCMAKE_BUILD_TYPE=RelWithDebInfo", "-DCMAKE_INTERPROCEDURAL_OPTIMIZATION=ON",
        f"-DCMAKE_C_FLAGS=-Werror {flags('best', '--lto')}", cwd=project)
    assert "warning" not in run("ninja", "-C", "out", cwd=project).stdout
    assert frames_of_crash(project / "out/a")["load"] == RIGHT


def test_meson_with_lto(project):
    (project / "meson.build").write_text(
        "project('a', 'c')\nexecutable('a', 'main.c', 'load.c', 'start.S')\n")
    flag = flags("best", "--lto")
    run("env", "CC=clang-22", f"CFLAGS={flag}", f"LDFLAGS={flag}", "meson", "setup", "out",
        "--buildtype=debugoptimized", "--werror", "-Db_lto=true", cwd=project)
    assert "warning" not in run("ninja", "-C", "out", cwd=project).stdout
    assert frames_of_crash(project / "out/a")["load"] == RIGHT


def test_rust(dwarfcov):
    dwarfcov.write("a.rs", """
        #[inline(never)] #[no_mangle]
        pub extern "C" fn check(id: i64) -> i64 { if id > 0 { std::process::abort() } id }
        #[inline(never)] #[no_mangle]
        pub extern "C" fn load(id: i64, size: i64) -> i64 { check(id * 3 + size) + 1 }
        fn main() {
            let n = std::env::args().count() as i64;
            std::process::exit(load(n, n + 1) as i32)
        }
        """)

    def build(variant):
        run("rustc", "-O", "-g", "-Clinker-plugin-lto", "-Clinker=clang-22",
            f"-Clink-arg={flags(variant, '--lto')}", "a.rs", "-o", "a", cwd=dwarfcov.cwd)
        result = dwarfcov.json("analyze", "a", "--path", "*a.rs")
        return text_of(dwarfcov.cwd / "a"), count(result, "stock", "computed_bytes")

    (stock_code, stock_bytes), (best_code, best_bytes) = build("stock"), build("best")
    assert best_code == stock_code
    assert best_bytes > stock_bytes


def test_thin_lto_gives_the_same_file_on_one_thread_and_on_many(tmp_path, zlib):
    sources = [zlib / f"{name}.c" for name in ("adler32", "crc32", "inffast", "inftrees", "trees",
                                               "compress", "uncompr", "zutil")]
    clang = ["clang-22", "-O2", "-g", "-w", "-fPIC", "-flto=thin", flags("best", "--lto")]
    run(*clang, "-c", *sources, cwd=tmp_path)
    for jobs in (1, 8):
        run(*clang, "-shared", *sorted(tmp_path.glob("*.o")), f"-Wl,--thinlto-jobs={jobs}",
            "-o", f"{jobs}.so", cwd=tmp_path)
    assert (tmp_path / "1.so").read_bytes() == (tmp_path / "8.so").read_bytes()


def test_lto_without_the_option_says_how_to_get_it(project):
    compile_only = ["clang-22", "-O2", "-g", "-Werror", "-c", "load.c", flags("best")]
    assert "`dwarfcov flags best --lto`" in run(*compile_only, "-flto=thin", cwd=project).stderr
    assert run(*compile_only, "-flto", "-fno-lto", cwd=project).stderr == ""


def test_an_installation_whose_path_has_a_space_still_gives_one_word(dwarfcov, project):
    prefix = dwarfcov.home / "my tools"
    shutil.copytree(BUILD / "lib/dwarfcov/flags", prefix / "lib/dwarfcov/flags")
    for file in (*PLUGIN.parent.glob("*.so"), BUILD / "lib/dwarfcov/dwarfcov"):
        shutil.copy(file, prefix / "lib/dwarfcov")
    (prefix / "bin").mkdir()
    shutil.copy(DWARFCOV, prefix / "bin")
    flag, = run(prefix / "bin/dwarfcov", "flags", "best", "--lto", env=dwarfcov.env).stdout.split()
    run("clang-22", "-O2", "-g", "-flto", flag, "main.c", "load.c", "start.S", cwd=project)
    assert frames_of_crash(project / "a.out")["load"] == RIGHT


def test_an_unknown_variant_is_refused(dwarfcov):
    message = dwarfcov("flags", "fastest", code=2).stderr
    assert "unknown variant 'fastest'; choose from off," in message


def test_another_clang_is_told_which_ones_the_plugin_is_for(dwarfcov, project):
    for words in ([flags("best")], [f"-fplugin={PLUGIN}"], [f"-fpass-plugin={PLUGIN}"]):
        if OLD_CLANG == "clang-14" and words[0].startswith("--config="):
            words = words[0].split("=", 1)  # It has only the form with two words.
        error = run(OLD_CLANG, "-O2", "-c", "load.c", *words, cwd=project, code=1).stderr
        assert "the plugin is for clang 21 or 22" in error and "undefined symbol" not in error
    for compiler in (OLD_CLANG, "gcc"):
        refused = dwarfcov("flags", "best", "--toolchain", compiler, code=2)
        assert refused.stdout == "" and f"{compiler} is " in refused.stderr
        assert f"note: {compiler} is " in dwarfcov("flags", "best", env={"CC": compiler}).stderr
    assert dwarfcov("flags", "best", "--toolchain", "clang-22").stdout.strip() == flags("best")


def test_a_compiler_that_does_not_tell_its_version_gets_the_build_that_loads(dwarfcov, project):
    """A static link leaves LLVMGetVersion out. Here one that says nothing hides it."""
    dwarfcov.write("silent.c", "void LLVMGetVersion() {}")
    run("gcc", "-shared", "-fPIC", "silent.c", "-o", "silent.so", cwd=project)
    run("clang-22", "-O2", "-g", flags("best"), "main.c", "load.c", "start.S", cwd=project,
        env={**dwarfcov.env, "LD_PRELOAD": str(project / "silent.so")})
    assert frames_of_crash(project / "a.out")["load"] == RIGHT
