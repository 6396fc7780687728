import re
from itertools import product

import pytest

from stream_svp import InputError
from svp_trainer.annotations import Interval
from svp_trainer.training.grammar.file import read_grammar
from svp_trainer.training.grammar.rules import UnitLimits, write_grammar
from svp_trainer.training.grammar.step_order import check_step_orders

JOB = Interval(0, 2, "job", where="line 2", steps=(Interval(0, 1, "a"), Interval(1, 2, "b")))


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "grammar.txt").write_text(text)
        return read_grammar(tmp_path / "grammar.txt", [JOB])

    return read


def derives(grammar, steps):
    """Whether the rules make one whole action of these steps."""
    states = {0}
    for index, step in enumerate(steps):
        role = "follows" if index else "opens"
        rules = (rule for rule in grammar.rules if rule.source in states and rule.role == role)
        states = {rule.target for rule in rules if grammar.units[rule.unit].step == step}
    return bool(states & set(grammar.accepting))


@pytest.mark.parametrize(
    "expression",
    ["a, b, c", "a, b?, c?", "a?, (b, c)+", "(a | b), c*, a", "(a, (b | c))*, b", "a+, b | c, a"],
)
def test_the_rules_accept_what_the_regular_expression_does(read, expression):
    step_orders = read(f"job: {expression}")
    grammar = write_grammar(step_orders, [UnitLimits(1, 2)] * 4, {"job": 0}, 0)
    pattern = re.compile(re.sub("[, ]", "", expression))
    for steps in (
        "".join(letters) for length in range(1, 7) for letters in product("abc", repeat=length)
    ):
        if not re.search(r"(.)\1", steps):
            expected = bool(pattern.fullmatch(steps))
            assert (derives(grammar, steps), step_orders["job"].allows(steps)) == (
                expected,
                expected,
            )


def test_case_spacing_comments_and_arrows_do_not_matter(read):
    assert read("job: \N{FULLWIDTH LEFT PARENTHESIS}a, b)+,") == read("job: (a, b)+")
    assert read("# cycle\n\n  JOB :A -> b   # then rest\r\n") == read("job: a, b")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("job a, b", "line 1: write `label"),
        ("jab: a", "line 1: 'jab' is not in the labels"),
        ("job: a\njob: b", "line 2: 'job' is stated twice"),
        ("job: (a, b", "closing bracket"),
        ("job: a,, b", "name.* before ','"),
        ("job: " + "(" * 5000, "may have 200"),
        ("job: b, a", "line 2: the grammar of 'job' does not allow the steps a, b"),
        ("job: a, b, c?", "step 'c', but no labelled row"),
    ],
)
def test_a_bad_grammar_is_refused_with_its_cause(read, text, message):
    with pytest.raises(InputError, match=message):
        check_step_orders([JOB], read(text))
