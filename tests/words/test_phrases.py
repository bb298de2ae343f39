import pytest
from hypothesis import given
from hypothesis import strategies as st

from wsl_viz import WslVizError
from wsl_viz.words.phrases import Phrase, class_names, joined, read_phrases

WOLF = Phrase("wolf", ("snow",))


@pytest.mark.parametrize(
    ("typed", "phrases"),
    [
        (" coffee   cup,spoon, ", [Phrase("coffee cup"), Phrase("spoon")]),
        ("wolf, not snow; notebook\nknot", [WOLF, Phrase("notebook"), Phrase("knot")]),
        (["wolf, NOT snow", "not snow"], [WOLF]),
        ("Cat，cat、猫", [Phrase("Cat"), Phrase("猫")]),
    ],
)
def test_what_is_typed_is_read_as_meant(typed, phrases):
    assert read_phrases(typed) == phrases


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        (" , ", "at least one"),
        ([], "at least one"),
        ([3], "as words"),
        ("not snow", "needs a class before it"),
        ("wolf, not", "a thing after"),
        ("x" * 101, "up to 100"),
        ("a\0b", "printable"),
        ("a," * 1001, "limit of 1,000"),
    ],
)
def test_what_names_no_class_is_refused(typed, cause):
    with pytest.raises(WslVizError, match=cause):
        read_phrases(typed)


@given(st.lists(st.sampled_from(["wolf", "Wolf", "dog", "not snow", "not grass"]), max_size=8))
def test_phrases_are_stored_as_text_and_have_distinct_names(parts):
    phrases = read_phrases(["wolf", *parts])
    assert read_phrases([str(phrase) for phrase in phrases]) == phrases
    assert len(set(class_names(phrases))) == len(phrases)


def test_a_later_not_changes_the_class_that_it_is_about():
    earlier = read_phrases("wolf, dog")
    assert joined(earlier, read_phrases("not snow", about=earlier[0])) == [Phrase("dog"), WOLF]
    assert class_names([Phrase("dog"), WOLF]) == ["dog", "wolf"]
