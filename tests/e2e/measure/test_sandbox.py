"""What a submitted source cannot see or use up. Every canary is a file of the test's own."""

import os
import re
import shutil
from pathlib import Path

import pytest

import sources
from harness import count, run as run_program
from serving import Run, refusal, wait_for
from sources import function

READERS = {
    "include": '#include "{}"\n',
    "digraph": '%:include "{}"\n',
    "embed": 'char text[] = {{\n#embed "{}"\n}};\n',
    "incbin": '__asm__(".incbin \\"{}\\"");\n',
    "has_include": '#if !__has_include("{}")\n#error not found\n#endif\n',
}


@pytest.fixture
def canary(dwarfcov):
    path = dwarfcov.home / "canary.h"
    path.write_text("int canary_sings;\n")
    return path


def test_a_source_cannot_read_a_file_outside_its_sandbox(server, canary):
    paths = [str(canary), "../" * 12 + str(canary)[1:], f"/host{canary}", str(server.db)]
    files = {f"{name}{number}.c": reader.format(path) + function("f")
             for name, reader in READERS.items() for number, path in enumerate(paths)}
    # The same ways do read a submitted file, so what stops the others is the sandbox.
    files["own.h"] = "int own;\n"
    files |= {f"own_{name}.c": reader.format("own.h") + function(name)
              for name, reader in READERS.items()}
    run = server.submit(files)
    assert sorted(unit.path for unit in run.failures) == sorted(
        name for name in files if not name.startswith("own"))
    for unit in run.failures:
        assert "not found" in unit.message or "Could not find" in unit.message


def test_flags_cannot_reach_outside_either(server, canary):
    source = {"a.c": "#include <canary.h>\n" + function("f")}
    assert server.submit(source, flags=[f"-I{canary.parent}"]).state == Run.STATE_FAILED
    run = server.submit({"a.c": function("f")}, flags=["-include", str(canary)])
    assert "file not found" in run.failures[0].message
    for flags in ([f"@{canary}"], [f"-fplugin={canary}"], ["-Xclang", "-load", "-Xclang", "x"],
                  [f"-B{canary.parent}"], [f"--config={canary}"], ["-mllvm", f"@{canary}"]):
        code, message = refusal(server.submit, source, flags=flags)
        assert code == "INVALID_ARGUMENT" and "is not allowed" in message


def test_a_path_that_would_leave_the_tree_is_refused(server, dwarfcov):
    planted = dwarfcov.home / "planted.h"
    for path in ("../" * 12 + str(planted)[1:], "a/../../planted.h", str(planted)):
        code, message = refusal(server.submit, {"a.c": function("f"), path: "x"})
        assert code == "INVALID_ARGUMENT" and "escape" in message and path in message
    assert not planted.exists()


def test_a_crash_a_hang_and_a_bomb_each_fail_their_own_unit(serve):
    server = serve("--memory-limit", "700", "--output-limit", "8")
    run = server.submit({"crash.c": sources.CRASH, "memory.c": sources.MEMORY_BOMB,
                         "output.c": sources.OUTPUT_BOMB, "good.c": function("f")})
    assert run.state == Run.STATE_PARTIAL and run.variants[0].totals.variables == 3
    assert {unit.path: unit.message.splitlines()[0] for unit in run.failures} == {
        "crash.c": "the compiler crashed",
        "memory.c": "the compiler passed the memory limit of 700 MiB",
        "output.c": "the compiler passed the limit on output"}

    server.stop()
    run = serve("--time-limit", "1").submit({"hang.cpp": sources.HANG}, flags=sources.HANG_FLAGS)
    assert run.failures[0].message == "the compiler passed the time limit of 1 s"


def compiler_under(server):
    rows = [line.split(None, 2) for line in run_program("ps", "-ewwo", "pid=,ppid=,args=")
            .stdout.splitlines()]
    parents = {int(row[0]): int(row[1]) for row in rows}
    for pid in (int(row[0]) for row in rows if " /src/hang.cpp" in row[-1]):
        ancestor = pid
        while ancestor not in (0, server.process.pid):
            ancestor = parents.get(ancestor, 0)
        if ancestor:
            return Path(f"/proc/{pid}")
    return None


def test_the_compiler_has_no_network_no_root_and_few_processes_and_dies_with_the_server(server):
    server.submit({"hang.cpp": sources.HANG}, flags=sources.HANG_FLAGS, wait=False)
    compiler = wait_for(lambda: compiler_under(server))
    assert os.readlink(compiler / "ns/net") != os.readlink("/proc/self/ns/net")
    status = dict(line.split(":", 1) for line in (compiler / "status").read_text().splitlines())
    assert "0" not in status["Uid"].split() and int(status["NoNewPrivs"]) == 1
    assert re.search(r"Max processes +64 +64 ", (compiler / "limits").read_text())
    server.kill()
    wait_for(lambda: "hang.cpp" not in run_program("ps", "-wwo", "args=", compiler.name,
                                                   code=None).stdout)


@pytest.fixture
def without_bubblewrap(dwarfcov):
    tools = dwarfcov.home / "tools"
    tools.mkdir()
    for name in ("clang-22", "env", "ldd", "prlimit"):
        (tools / name).symlink_to(shutil.which(name))
    return {"PATH": str(tools)}


def test_a_server_without_a_sandbox_refuses_to_compile(serve, without_bubblewrap):
    server = serve(env=without_bubblewrap)
    code, message = refusal(server.submit, {"a.c": function("f")})
    assert code == "FAILED_PRECONDITION" and "there is no sandbox" in message


def test_a_local_run_may_opt_out_and_gets_the_same_result(dwarfcov, without_bubblewrap):
    dwarfcov.write("a.c", "#include <stdio.h>\nchar *name = __FILE__;\n" + function("f"))
    measure = ["measure", "a.c", "--variants", "backup"]
    assert "--no-sandbox" in dwarfcov(*measure, env=without_bubblewrap, code=3).stderr
    bare = dwarfcov.json(*measure, "--no-sandbox", env=without_bubblewrap)
    assert count(bare, "backup", "variables") == 3
    assert bare["variants"] == dwarfcov.json(*measure, "--db", "other.db")["variants"]
    assert [row["file"] for row in dwarfcov.json("show")["files"]] == ["a.c"]


def test_a_compiler_may_have_a_dynamic_loader_of_its_own(dwarfcov):
    loader = shutil.copy("/lib64/ld-linux-x86-64.so.2", dwarfcov.home)
    for folder in ("bin", "lib/clang/22/include"):
        (dwarfcov.home / "llvm" / folder).mkdir(parents=True)
    compiler = shutil.copy("/usr/lib/llvm-22/bin/clang", dwarfcov.home / "llvm/bin")
    run_program("patchelf", "--set-interpreter", loader, compiler)
    dwarfcov.write("a.c", "int f(int x) { return x; }")
    dwarfcov("measure", "a.c", "--variants", "stock", "--toolchain", compiler)
