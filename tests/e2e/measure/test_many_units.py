"""Units are scanned in batches, and compiled in each other's trees. Neither may show."""

import os
import re
import shutil

import pytest

from harness import run
from include_tree import IncludeTree
from serving import Run, inline_request, wait_for
from sources import function

SOURCES = ["a.c", "b.c", "i1/c.c", "i2/sub/d.c", "far/deep/e.c", "far/f.c"]


def measured_functions(dwarfcov, sources, flags, env=None):
    dwarfcov("measure", *sources, "--variants", "stock", "-j", "1", "--", *flags, env=env)
    return {row["function"] for row in dwarfcov.json("show", "--limit", 0)["functions"]}


def batches(dwarfcov):
    return list(dwarfcov.home.glob("cache/dwarfcov/lookups/*s"))


def lone_scans(dwarfcov):
    return set(dwarfcov.home.glob("cache/dwarfcov/lookups/*")) - set(batches(dwarfcov))


def write_units(dwarfcov, text):
    """Each has the function fN if `text` leaves MORE true."""
    for number in range(5):
        dwarfcov.write(f"m{number}/u.c", f"{text}\n#if MORE\n{function(f'f{number}')}#endif\n")
    return [f"m{number}/u.c" for number in range(5)]


ALL = {f"f{number}" for number in range(5)}


def test_units_are_scanned_in_one_process_and_keep_their_keys(dwarfcov):
    dwarfcov.write("common.h", "#include <stdio.h>\n#include <../up.h>")
    dwarfcov.write("outer/up.h", "#define MORE 1")
    (dwarfcov.cwd / "outer/empty").mkdir()
    sources = write_units(dwarfcov, '#include "../common.h"')
    flags = ["-Iouter/empty", "-DNAME"]
    assert measured_functions(dwarfcov, sources, flags) == ALL
    assert len(batches(dwarfcov)) == 1 and not lone_scans(dwarfcov)

    shutil.rmtree(dwarfcov.home / "cache")
    alone = dwarfcov.json("measure", sources[0], "--variants", "stock", "--commit", "c2", "--",
                          *flags)
    assert len(lone_scans(dwarfcov)) == 1 and int(alone["progress"]["reused"]) == 1


def test_editing_some_units_of_a_batch_leaves_the_others_cached(dwarfcov):
    sources = write_units(dwarfcov, "#define MORE 1")
    measured_functions(dwarfcov, sources, [])
    for source in sources[:4]:
        dwarfcov.write(source, (dwarfcov.cwd / source).read_text() + "// Edited")
    for _ in range(2):
        assert measured_functions(dwarfcov, sources, []) == ALL
    assert len(batches(dwarfcov)) == 2 and not lone_scans(dwarfcov)


def test_a_header_that_appears_is_seen_by_a_whole_batch(dwarfcov):
    dwarfcov.write("i2/c.h", "int always(int x) { return x; }")
    sources = write_units(dwarfcov, "#include <c.h>")
    assert measured_functions(dwarfcov, sources, ["-Ii1", "-Ii2"]) == {"always"}
    dwarfcov.write("i1/c.h", "#define MORE 1")
    assert measured_functions(dwarfcov, sources, ["-Ii1", "-Ii2"]) == ALL


@pytest.mark.parametrize("text", [
    '#if __has_embed("../data.bin")\nchar data[] = {\n#embed "../data.bin"\n};\n'
    '#include "../more.h"\n#endif',
    '#define PRAGMA(x) _Pragma(#x)\n#define X 1\nPRAGMA(push_macro("X"))\n#undef X\n'
    'PRAGMA(pop_macro("X"))\n#if X\n#include "../more.h"\n#endif',
    'int first = __COUNTER__;\n#if __COUNTER__ == 1\n#include "../more.h"\n#endif',
    '#line 1000\n#if __LINE__ >= 1000\n#include "../more.h"\n#endif',
    '??=include "../more.h"',
    '#include "../empty/../more.h"',
    '#include "../link/up.h"',
    '#define L __LINE__\n#line 1000\n#if L >= 1000\n#include "../more.h"\n#endif',
    '#define C __COUNTER__\nint first = C;\n#if C == 1\n#include "../more.h"\n#endif',
    '%:include "../more.h"',
    '#define UP ..\n#define S(x) #x\n#define X(x) S(x)\n#include X(../empty/UP/more.h)',
], ids=["embed", "pop_macro", "counter", "line", "trigraph", "through", "link", "line-macro",
        "counter-macro", "digraph", "up-macro"])
def test_what_the_directives_alone_do_not_show(dwarfcov, text):
    dwarfcov.write("data.bin", "x")
    dwarfcov.write("more.h", "#define MORE 1")
    dwarfcov.write("real/sub/up.h", '#include "../other.h"')
    dwarfcov.write("real/other.h", "#define MORE 1")
    dwarfcov.write("other.h", "")
    (dwarfcov.cwd / "empty").mkdir()
    (dwarfcov.cwd / "link").symlink_to("real/sub")
    assert measured_functions(dwarfcov, write_units(dwarfcov, text), ["-trigraphs"]) == ALL


def test_a_unit_that_fails_in_a_batch_fails_alone(dwarfcov):
    sources = write_units(dwarfcov, "#define MORE 1")
    dwarfcov.write(sources[2], '#include "gone.h"')
    result = dwarfcov.json("measure", *sources, "--variants", "stock", "-j", "1", code=3)
    failure, = result["failures"]
    assert "'gone.h' file not found" in failure["message"]


@pytest.mark.parametrize("seed", range(int(os.environ.get("INCLUDE_TREES", 4))))
def test_any_include_tree_is_compiled_as_the_compiler_would(dwarfcov, seed):
    # A ".." after a name would have nearly every unit scanned alone.
    tree = IncludeTree(dwarfcov, seed, SOURCES, ["", "", "../", "sub/", "./", "../i2/"]
                       + ["link/"] * (seed % 2))
    for step in range(3):
        run("clang-22", "-O2", "-S", *SOURCES, *tree.flags, cwd=dwarfcov.cwd,
            env={**dwarfcov.env, **tree.env})
        expected = {name for listing in dwarfcov.cwd.glob("*.s")
                    for name in re.findall(r"\.globl\s+(\w+)", listing.read_text())}
        assert measured_functions(dwarfcov, SOURCES, tree.flags, tree.env) == expected, step
        tree.change()


def test_a_unit_sees_nothing_of_the_one_before_it(dwarfcov, serve):
    scratch = dwarfcov.home / "scratch"
    scratch.mkdir()
    server = serve("-j", "1", env={"TMPDIR": str(scratch)})
    files = {
        "a.c": '#include "own/a.h"\n#include "link/a.h"\n#include "shared.h"\n' + function("a"),
        "own/a.h": "", "shared.h": "",
        "b.c": '#if __has_include("own/a.h") || __has_include("link/../shared.h") || '
               '__has_include("own/../shared.h") || __has_include("extra/../shared.h")\n'
               '#error leaked\n#endif\n#include "shared.h"\n' + function("b")}
    request = inline_request(files)
    first = request.sources.units.add(path="a.c", files=[1, 2], directories=["extra"])
    first.links.add(path="link", target="own")
    request.sources.units.add(path="b.c", files=[2])
    result = server.stub.Submit(request).run
    assert result.state == Run.STATE_COMPLETE, result.failures
    wait_for(lambda: not any(scratch.iterdir()))
