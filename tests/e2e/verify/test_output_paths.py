"""`verify` writes nothing through a link that came with the checkout."""

import pytest


@pytest.mark.parametrize("option", ["--readings", "--keep"])
def test_verify_follows_the_user_s_links_and_not_the_checkout_s(dwarfcov, option):
    notes = dwarfcov.write("../outside/notes.txt", "precious")
    dwarfcov.write("main.c", "int main(void) { return 0; }")
    (dwarfcov.cwd / "out").symlink_to("../outside")
    dwarfcov.commit("Bring a link")
    command = ["verify", "main.c", "--variants", "stock", option, "out/new"]
    assert "through its link out" in dwarfcov(*command, code=2).stderr
    assert list(notes.parent.iterdir()) == [notes]
    dwarfcov.git("rm", "--cached", "out")
    dwarfcov(*command)
    assert (notes.parent / "new").exists()
