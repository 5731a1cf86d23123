"""What a real gdb prints under `best`: the right value or none, and all that stock has right."""

import re

import pytest

from debuggers import build, expected_at_stops, frames_of_crash, gdb, printed_at_stops
from harness import CASES, flags, run

VALUES = CASES / "values"
RESTORED = CASES / "restored"
MISSING = "<optimized out>"


@pytest.mark.parametrize("case, extra", [
    ("signed-remainder.c", []),
    ("bitfield-binding.cpp", []),
    ("variadic-stack-argument.c", []),
    ("typed-stack.c", []),
    ("sanitized-stack.c", ["-fsanitize=address"]),
    ("dead-bits.c", []),
    ("range-narrowed.c", []),
    ("flipped-sign.c", []),
    ("dropped-block.c", []),
    ("nrvo.cpp", []),
    ("coroutine.cpp", ["-std=c++20"]),
    ("copied-struct.c", []),
    ("wide-constants.c", []),
    ("dead-store.c", []),
    ("filled-by-callee.c", []),
    ("filled-by-callee.c", ["-glldb"]),
    ("guarded-division.c", []),
    ("merged-members.c", []),
    ("inlined-entry-value.c", []),
    ("string-argument.c", []),
    ("lifted-latch.c", []),
    ("real-member.c", []),
    ("outlived-register.c", []),
    ("overwritten-copy.c", []),
])
def test_best_prints_the_right_values(tmp_path, case, extra):
    source = VALUES / case
    assert printed_at_stops(build(tmp_path, "best", source, *extra), source) == (
        expected_at_stops(source))


@pytest.mark.parametrize("source", sorted(RESTORED.iterdir()), ids=lambda source: source.name)
def test_best_prints_what_a_pass_has_dropped(tmp_path, source):
    expected = expected_at_stops(source)
    assert expected and printed_at_stops(build(tmp_path, "best", source), source) == expected


def test_a_phi_that_has_taken_in_its_user_is_not_shown(tmp_path):
    shown = [gdb(build(tmp_path, variant, RESTORED / "narrowed-phi.c"), "break narrowed-phi.c:19",
                 "run", "output code").splitlines()[-1] for variant in ("stock", "best")]
    assert shown == ["3", MISSING]


def test_a_corrected_parameter_shows_at_the_first_instruction(tmp_path):
    (tmp_path / "a.c").write_text("""__attribute__((noinline, weak)) int show(int v) { return v; }
        __attribute__((noinline, weak)) int limit(int width, int most) {
          if (show(0) > most) width = 80;
          show(1);
          return show(2) + most;
        }
        int main(void) { return limit(132, 1); }
        """)
    program = build(tmp_path, "best", "a.c")
    assert gdb(program, "break *limit", "run", "output width").endswith("132")


@pytest.mark.parametrize("extra", [[], ["-gdwarf-4"], ["-gsplit-dwarf"],
                                   ["-fbasic-block-sections=all"]], ids=str)
def test_an_entry_value_takes_over_from_a_register_that_the_call_overwrites(tmp_path, extra):
    source = VALUES / "clobbered-in-backtrace.c"
    if not extra:
        garbage = frames_of_crash(build(tmp_path, "stock", source))["load"]
        assert garbage["id"] not in ("7", MISSING)
    frames = frames_of_crash(build(tmp_path, "best", source, *extra))
    assert frames["load"] == frames["check"] == {"id": "7", "size": "4096"}
    assert frames["fail"] == {"a": "21", "b": "4097"}


def test_an_inlined_parameter_whose_scope_is_just_the_call_shows_no_garbage(tmp_path):
    (tmp_path / "a.c").write_text("""#include <stdlib.h>
        __attribute__((noinline, weak)) long next(void) { return 41; }
        __attribute__((noinline, weak)) void fail(long code) { if (code) abort(); }
        static inline void pass_on(long code) { fail(code); }
        int main(void) { pass_on(next()); return 0; }
        """)
    garbage = frames_of_crash(build(tmp_path, "stock", "a.c"))["pass_on"]
    assert garbage["code"] not in ("41", MISSING)
    assert frames_of_crash(build(tmp_path, "best", "a.c"))["pass_on"] == {"code": MISSING}


def test_merged_tails_show_the_value_of_the_path_taken_or_none(tmp_path):
    def shown(variant):
        program = build(tmp_path, variant, VALUES / "merged-tails.c")
        traces = (gdb(program, "run" + " word" * count, "backtrace") for count in range(4))
        return [re.findall(r"(?:stage|code)=(?:\w+@entry=)?([^,)]*)", trace) for trace in traces]

    assert shown("stock")[:2] in ([["7"], ["7"]], [["9"], ["9"]])
    assert shown("best") == [[MISSING], [MISSING], ["41"], ["42"]]


def test_a_string_that_is_passed_can_be_recovered(tmp_path):
    (tmp_path / "a.c").write_text("""#include <stdlib.h>
        __attribute__((noinline, weak)) void fail(const char *why) { abort(); }
        int main(void) { fail("no room"); return 0; }
        """)
    assert frames_of_crash(build(tmp_path, "best", "a.c"))["fail"]["why"].endswith(' "no room"')


@pytest.mark.parametrize("is_split", [False, True], ids=["one file", "two files"])
def test_a_cycle_of_tail_calls_gives_no_entry_value(tmp_path, is_split):
    *lines, retry, main = (VALUES / "tail-call-cycle.c").read_text().splitlines(keepends=True)
    source = tmp_path / "post.c"
    text = "".join(lines).replace("__attribute__((noinline, weak)) void retry", "void retry")
    source.write_text(text + main + ("" if is_split else retry))
    (tmp_path / "retry.c").write_text(
        "void show(long), post(long);\n" + (retry if is_split else ""))
    assert printed_at_stops(build(tmp_path, "stock", source, "retry.c"), source)[9, "tag"] == "100"
    printed = printed_at_stops(build(tmp_path, "best", source, "retry.c"), source)
    for place, right in expected_at_stops(source).items():
        assert printed[place] in (right, MISSING)


def test_a_tail_call_of_the_c_library_costs_no_entry_value(tmp_path):
    (tmp_path / "a.c").write_text("""#include <stdlib.h>
        __attribute__((noinline, weak)) void fail(void) { abort(); }
        __attribute__((noinline, weak)) void drop(void *block, long id) { fail(); free(block); }
        int main(void) { drop(0, 7); return 0; }
        """)
    assert frames_of_crash(build(tmp_path, "best", "a.c"))["drop"]["id"] == "7"


def test_gdb_reads_the_location_lists_of_split_dwarf(tmp_path):
    program = build(tmp_path, "best", VALUES / "split-dwarf.cpp", "-gsplit-dwarf")
    output = gdb(program, "run", "frame function work", "print name._M_dataplus._M_p", "print n")
    assert '"hello, world"' in output and "$2 = 1\n" in output


def test_unoptimized_code_has_the_debug_info_of_stock(tmp_path):
    for variant in ("stock", "best"):
        build(tmp_path, variant, VALUES / "variadic-stack-argument.c", "-O0", "-c")
    best, stock = (run("llvm-dwarfdump-22", tmp_path / name).stdout.partition("\n")[2]
                   for name in ("best", "stock"))
    assert "DW_AT_location" in stock and best == stock


def test_a_call_in_inlined_code_passes_on_no_entry_value(tmp_path):
    (tmp_path / "a.c").write_text("""#include <stdlib.h>
        volatile long port = 77;
        __attribute__((noinline, weak)) void fail(void) { if (port) abort(); }
        __attribute__((noinline, weak)) void use(long id) { fail(); port = 1; }
        static inline void relay(long id) { long next = port + 1000; use(id); port = next; }
        __attribute__((noinline, weak)) void outer(long id) { relay(id); }
        int main(void) { long id = port; outer(id); port = id; }
        """)
    assert frames_of_crash(build(tmp_path, "stock", "a.c"))["use"]["id"] not in ("77", MISSING)
    frames = frames_of_crash(build(tmp_path, "best", "a.c"))
    assert (frames["use"], frames["outer"]) == ({"id": MISSING}, {"id": "77"})


def shown_in_caller(folder, source, words, stop, name):
    """What gdb prints of the variable `name` at the call of `show` that has the number `stop`."""
    (folder / "a.c").write_text("void show(long); int pass(int);\n" + source)
    (folder / "show.c").write_text("void show(long v) {} int pass(int v) { return v; }\n")
    run("clang-22", "-c", "show.c", cwd=folder)
    run("clang-22", "-O2", "-g", flags("best", "--lto"), *words, "a.c", "show.o", cwd=folder)
    return gdb(folder / "a.out", "break show", f"ignore 1 {stop}", "run",
               f"frame apply all -s -q output {name}").splitlines()[-1]


@pytest.mark.parametrize("lto", ["-flto", "-flto=thin"])
@pytest.mark.parametrize("call", ["bump(&count)", "bump_boxed(&(struct box){&count})"])
def test_an_inlined_store_to_a_number_counts_under_lto(tmp_path, lto, call):
    source = """struct box { int *at; };
        static void bump(int *at) { ++*at; show(*at); }
        static void bump_boxed(struct box *box) { bump(box->at); }
        __attribute__((noinline)) void f(int n) { int count = n; %s; show(count * n); }
        int main(void) { f(pass(3)); }""" % call
    assert shown_in_caller(tmp_path, source, [lto], 0, "count") == "4"


def test_a_phi_that_is_replaced_by_a_changed_value_is_not_shifted_twice(tmp_path):
    source = """__attribute__((noinline)) void f(unsigned x) {
          int v = x + x;
          for (int k = 0; k < (int)(v & 3u) + 1; k++) v = (unsigned)v << 5;
          show(0);
          for (int k = 0; k < (int)(v & 3u) + 1; k++) show(k);
          show(v);
          show(1);
          show(v);
          show(2);
        }
        int main(void) { f(pass(3)); }"""
    assert shown_in_caller(tmp_path, source, [], 2, "v") in ("192", MISSING)


def test_a_call_that_two_branches_share_shows_no_value_from_before_them(tmp_path):
    source = """__attribute__((noinline)) void f(int n) {
          for (int i = 0; i < n; i++) {
            int phase = 0, k = pass(i);
            if (k & 1) { phase = 1; show(10); } else { phase = 2; show(11); }
            show(phase == 1 ? 12 : 13);
          }
        }
        int main(void) { f(pass(3)); }"""
    assert shown_in_caller(tmp_path, source, ["-O1"], 2, "phase") in ("1", MISSING)


def test_a_programs_own_operator_new_may_change_the_stack(tmp_path):
    (tmp_path / "new.cpp").write_text("""long *counter;
        void watch(long *count) { *(counter = count) = 5; }
        void *operator new(unsigned long) { *counter += 100; return counter; }
        void show(void *) {}""")
    (tmp_path / "a.cpp").write_text("""void watch(long *), show(void *);
        int main() {
          long counts[4];
          watch(counts);
          long before = counts[0];
          show(::operator new(before + 8));
        }""")
    printed = gdb(build(tmp_path, "best", "a.cpp", "new.cpp"), "break a.cpp:6", "run", "break show",
                  "continue", "up", "output before")
    assert printed.splitlines()[-1] in ("5", MISSING)


def test_a_constant_of_two_words_has_both_on_a_32_bit_target(tmp_path):
    (tmp_path / "a.c").write_text("""void show(long); struct pair { int x, y; };
        static void copy(struct pair *to, const struct pair *from) { show(0); *to = *from; }
        void f(int n) { struct pair a = {n, n}, b = {7, 8}; copy(&a, &b); show(a.x); }""")
    listing = run("llvm-dwarfdump-22", "--name=b", build(tmp_path, "best", "a.c", "-m32", "-c"))
    assert "DW_OP_lit7, DW_OP_stack_value, DW_OP_piece 0x4, DW_OP_lit8" in listing.stdout
