"""The fixed text of the manual page."""


def test_the_manual_page_says_where_results_go(dwarfcov):
    assert "Results go to standard output" in dwarfcov("manual").stdout
