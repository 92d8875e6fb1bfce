"""A filtered listing shows where each of its lines stands."""

from lecture_lib.display.foreign_source import listing


def example(x, layers, mask):
    x = x + 1
    x = x * 2
    for layer in layers:
        if layer is None:
            layers = []
        else:
            x = layer(x, mask)
    if x is None:
        x = 0
    return x


def code_of(shown):
    return shown.data.split("````python\n")[1].removesuffix("\n````").splitlines()


def test_a_line_keeps_its_indentation_and_its_loop_and_branch():
    assert code_of(listing(example, only="mask")) == [
        "def example(x, layers, mask):",
        "    ...",
        "    for layer in layers:",
        "        if layer is None:",
        "            ...",
        "        else:",
        "            x = layer(x, mask)",
        "    ...",
    ]


def test_a_matching_header_is_shown_without_its_body():
    assert code_of(listing(example, only="if x"))[2:4] == ["    if x is None:", "        ..."]


def test_it_says_so_when_nothing_matches():
    assert code_of(listing(example, only="softmax")) == ["# No such line in this release."]
