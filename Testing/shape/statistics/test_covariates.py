import pytest

from robustanatomy.errors import InputError
from robustanatomy.shape.statistics.covariates import Column, named
from robustanatomy.shape.statistics.identifiers import without_identifiers


def cells(*typed, **options):
    return Column.of("dose", typed, "ABCDEF"[: len(typed)], **options).cells


@pytest.mark.parametrize(
    "typed",
    [
        (1250.5, -2, float("nan"), 0.125),
        ("1250.5", "-2", "", ".125"),
        ("1250,5", "\u22122", "NA", "0,125"),
        ("1.250,5", " -2 ", "n/a", "0,125"),
        ("1,250.5", "-2.", "#N/A", "1.25E-1"),
        ("1\u00a0250,5 mg", "-2mg", "?", "0,125 MG"),
    ],
)
def test_numbers_are_read_however_they_were_typed(typed):
    assert cells(*typed) == [1250.5, -2, None, 0.125]


def test_groups_ignore_letter_case_and_spaces_and_take_their_commonest_spelling():
    assert cells("Mild ", "mild", "mild", "NONE", None) == ["mild", "mild", "mild", "NONE", None]
    assert cells("1", "2,0", "2") == cells(1, 2, 2) == ["1", "2", "2"]
    assert cells(1, 2, 3, as_groups=True) == ["1", "2", "3"] and cells("1a", "1b", "2a") == ["1a", "1b", "2a"]


def test_a_control_group_is_the_baseline_and_else_the_first_in_order():
    assert Column.of("g", ["AD", "Control", "MCI"], "abc").groups[0] == "Control"
    assert Column.of("g", ["week 10", "week 2", "week 4"], "abc").groups == ("week 2", "week 4", "week 10")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        (("1", "2", ">80", "4"), "C has '>80'"),
        (("1 kg", "2 kg", "3 kg", "4 lb"), "D has '4 lb'"),
        (("1,250", "980", "1,100"), "1,250 could have decimals or thousands"),
        (("1.250", "9,5", "3"), "1.250 could have decimals or thousands"),
        (("m\ufffdnnlich", "w"), "not in Unicode"),
    ],
)
def test_a_doubtful_cell_is_refused_and_not_guessed(typed, message):
    with pytest.raises(InputError, match=message):
        cells(*typed)


def test_a_column_is_found_in_any_case_and_without_its_unit_but_never_among_two():
    assert named("age", ["Age (years)", "stage"], "column") == "Age (years)"
    with pytest.raises(InputError, match=r"Choose one of age \(column 2\), age \(column 5\)"):
        named("age", ["age (column 2)", "age (column 5)"], "column")


def test_what_identifies_people_is_dropped_or_coded_and_measures_stay():
    measures = {"patient": ["yes", "no"] * 3, "Patient age": [*"123456"], "fluid": [*"654321"], "site": [*"aaabbb"]}
    measures["eTIV"] = [str(1_400_000 + 31 * number) for number in range(6)]
    telling = {
        "Who": [f"text {letter}" for letter in "abcdef"],
        "PatientID": range(6),
        "hospital": range(4400100, 4400106),
        "seen": [f"2020-01-0{day}" for day in range(1, 7)],
        "subject": ["P7", "p7", "P8", "P8", "P9", ""],
    }
    kept = without_identifiers(measures | telling, 6)
    assert kept.pop("subject") == ("#1", "#1", "#2", "#2", "#3", "")
    assert kept == {name: tuple(own) for name, own in measures.items()}
