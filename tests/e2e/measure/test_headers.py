"""`measure` compiles what the compiler would. The compiler itself is the oracle."""

import os
import re

import pytest

from harness import count, run
from include_tree import IncludeTree
from serving import Run, api, inline_request, refusal
from sources import function

STOCK = ["--variants", "stock"]
MORE = "#if MORE\n" + function("more") + "#endif\n" + function("always").replace("100", "200")


def measured_functions(dwarfcov, toolchain, flags, env=None):
    """None if the unit does not compile."""
    result = dwarfcov("measure", "a.c", *STOCK, "--toolchain", toolchain, "--", *flags, env=env,
                      code=None)
    assert result.returncode in (0, 3), result.stderr
    if result.returncode == 0:
        return {row["function"] for row in dwarfcov.json("show", "--limit", 0)["functions"]}


def compiled_functions(dwarfcov, toolchain, flags, env=None):
    result = run(toolchain, "-O2", "-S", "-o-", "a.c", *flags, cwd=dwarfcov.cwd, code=None,
                 env={**dwarfcov.env, **(env or {})})
    if result.returncode == 0:
        return set(re.findall(r"\.globl\s+(\w+)", result.stdout))


@pytest.mark.parametrize("toolchain", ["clang-22", "gcc"])
@pytest.mark.parametrize("text, hidden, new", [
    ("#define HAS(x) __has_include(x)\n#if HAS(<o/c.h>)\n#define MORE 1\n#endif", None, "i1/o/c.h"),
    ('#define NAME "o/c.h"\n#if __has_include(NAME)\n#include NAME\n#endif', None, "i1/o/c.h"),
    ('#include "c.txt"', "i2/c.txt", "i1/c.txt"), ('#include ".c.h"', "i2/.c.h", "i1/.c.h")])
def test_a_header_that_appears_is_seen_however_it_is_asked_for(dwarfcov, toolchain, text, hidden,
                                                               new):
    dwarfcov.write("a.c", f"{text}\n{MORE}")
    dwarfcov.write(hidden or "i1/o/other.h", "")
    assert measured_functions(dwarfcov, toolchain, ["-Ii1", "-Ii2"]) == {"always"}
    dwarfcov.write(new, "#define MORE 1")
    assert measured_functions(dwarfcov, toolchain, ["-Ii1", "-Ii2"]) == {"always", "more"}


@pytest.mark.parametrize("toolchain", ["clang-22", "gcc"])
@pytest.mark.parametrize("text, flags, env", [
    ('#include "c.h"\n#include "link/up.h"', [], {}),
    ("#include <c.h>", ["-Ilink/.."], {}),
    ("#include <c.h>", ["-Imissing/..", "-Ireal"], {}),
    ("#include <c.h>", ["-isystem", "."], {"CPATH": "real"}),
    ("#include <c.h>", ["-idirafter", "."], {"C_INCLUDE_PATH": "missing:real"})])
def test_the_right_one_of_two_headers_is_taken(dwarfcov, toolchain, text, flags, env):
    dwarfcov.write("a.c", f"{text}\n{MORE}")
    dwarfcov.write("c.h", "")
    dwarfcov.write("real/c.h", "#define MORE 1")
    dwarfcov.write("real/sub/up.h", '#include "../c.h"')
    (dwarfcov.cwd / "link").symlink_to("real/sub")
    assert measured_functions(dwarfcov, toolchain, flags, env) == {"always", "more"}


def test_gcc_keeps_its_predefining_header_and_its_idea_of_pragma_once(dwarfcov):
    dwarfcov.write("a.c", '#include "one.h"\n#undef MORE\n#include "copy.h"\n' + MORE)
    for date, name in enumerate(["one.h", "copy.h"]):
        os.utime(dwarfcov.write(name, "#pragma once\n#define MORE __STDC_ISO_10646__"), (0, date))
    assert measured_functions(dwarfcov, "gcc", []) == {"always", "more"}
    os.utime(dwarfcov.cwd / "copy.h", (0, 0))
    assert measured_functions(dwarfcov, "gcc", []) == compiled_functions(dwarfcov, "gcc", []) == {
        "always"}


def test_an_unchanged_unit_is_not_preprocessed_again(dwarfcov):
    dwarfcov.write("a.c", "#include <stdio.h>\n" + MORE)
    entries = []
    for commit in ("first", "second"):
        result = dwarfcov.json("measure", "a.c", *STOCK, "--commit", commit)
        dwarfcov.write(f"{commit}.h", "// Nothing looks for this.")
        entry, = (dwarfcov.home / "cache/dwarfcov/headers").iterdir()
        entries.append(entry.stat().st_mtime_ns)
    assert entries[0] == entries[1] and count(result, "stock", "variables") == 3


def test_a_header_behind_a_link_keeps_its_source_text(dwarfcov, server):
    dwarfcov.write("a.c", '#include "link/f.h"')
    dwarfcov.write("real/f.h", function("f"))
    (dwarfcov.cwd / "link").symlink_to("real")
    result = dwarfcov.json("measure", "a.c", *STOCK, "--server", server.address)
    request = api.GetSourceRequest(run={"run_id": int(result["id"])}, path="link/f.h")
    assert server.stub.GetSource(request).lines == function("f").splitlines()


def test_a_submitted_link_leads_nowhere_outside_the_tree(dwarfcov, server):
    secret = dwarfcov.write("../private/secret.h", "#error leaked").resolve()

    def submit(path, target, files):
        request = inline_request({"a.c": '#include "link/secret.h"', **files})
        request.sources.units.add(path="a.c").links.add(path=path, target=target)
        return server.stub.Submit(request).run

    assert "not found" in submit("link", str(secret.parent), {}).failures[0].message
    assert submit("link", str(secret.parent), {"link/secret.h": ""}).state == Run.STATE_FAILED
    assert secret.read_text() == "#error leaked"
    assert refusal(submit, "link", "../..", {})[0] == "INVALID_ARGUMENT"


@pytest.mark.parametrize("toolchain", ["clang-22", "gcc"])
@pytest.mark.parametrize("seed", range(int(os.environ.get("INCLUDE_TREES", 6))))
def test_any_include_tree_is_compiled_as_the_compiler_would(dwarfcov, toolchain, seed):
    tree = IncludeTree(dwarfcov, seed)
    for step in range(5):  # The first with an empty cache.
        expected = compiled_functions(dwarfcov, toolchain, tree.flags, tree.env)
        assert expected
        assert measured_functions(dwarfcov, toolchain, tree.flags, tree.env) == expected, step
        tree.change()
