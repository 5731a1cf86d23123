"""Wrong values of `stock` that `reduce` has cut out of real code, as a real gdb shows them."""

import re

import pytest

from debuggers import gdb
from harness import CASES

MASKS = [str(4 ** turn - 4) for turn in range(1, 17)]


@pytest.mark.parametrize("case, function, variable, expression, right, blamed, with_best", [
    ("perlin-gain.c", "stb_perlin_fbm_noise3", "gain", "gain", ["0.5"], "prologepilog", "0.5"),
    ("dxt-mask.c", "stb__MatchColorsBlock", "mask", "mask", MASKS, "instcombine",
     "<optimized out>"),
    ("lexer-p.c", "stb__clex_parse_string", "p", "p-text", ["25"], "livedebugvalues",
     "value has been optimized out")])
def test_stock_is_wrong_and_best_is_not(dwarfcov, case, function, variable, expression, right,
                                        blamed, with_best):
    report = dwarfcov.json("verify", CASES / "reduced" / case, "--variants", "stock,best",
                           "--blame", "--keep", "kept", "--", "-fPIC", "-fsemantic-interposition",
                           code=1)
    wrong = next(each for each in report["wrong_values"] if each["variable"] == variable)
    assert (wrong["variant"], wrong["function"], wrong["passes"]) == ("stock", function, [blamed])
    assert report["variants"][1]["wrong"] == "0"

    def printed(program, place, count=1):
        output = gdb(dwarfcov.cwd / "kept" / program, f"break {place}", f"ignore 1 {count - 1}",
                     "run", f"frame function {function}", "echo VALUE", f"output {expression}")
        assert re.search(r"Breakpoint 1(\.\d+)?, ", output), output
        return output.partition("VALUE")[2].strip()

    assert printed("unoptimized", f"{case}:{wrong['line']}") == right[0]
    stop = f"*{wrong['stop_address']}", int(wrong["stop_count"])
    shown = printed("stock.elf", *stop)
    assert re.fullmatch(r"[-+.e\d]+|-?nan.*", shown) and shown not in right
    assert printed("best.elf", *stop) == with_best
