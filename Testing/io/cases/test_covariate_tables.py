import pytest

from robustanatomy import io
from robustanatomy.errors import InputError

NAMES = ["case_01", "case_02", "Zoë"]
CLEAN = "id,group,age\ncase_01,a,30\ncase_02,b,40\nZoë,b,\n"


def table(folder, text, encoding="utf-8"):
    (folder / "table.csv").write_text(text, encoding)
    return io.read_covariates(folder / "table.csv", NAMES)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "Study of bones;;\n\n" + CLEAN.replace(",", ";") + "Checked twice\n",
        "group\tage\tfile\nb\t\tZOË.stl\nb\t40\tlabels\\Case 2_seg.nii.gz\na\t30\tlabels/case_01.seg.nrrd",
        ",id,group,age\n1,case_00,a,20\n2,case_01,a,30\n3,case_02,b,40\n4,Zoë,b",
    ],
)
def test_a_table_is_matched_to_the_cases_however_it_names_and_orders_them(tmp_path, text):
    columns = table(tmp_path, text, "utf-16").columns
    assert (columns["group"], columns["age"]) == (["a", "b", "b"], ["30", "40", ""])


def test_a_case_without_a_row_has_gaps_and_a_row_without_a_case_is_remarked_on(tmp_path):
    found = table(tmp_path, CLEAN.replace("case_02", "case_20"))
    assert found.columns["group"] == ["a", "", "b"] and found.notes == ("No case was found for line 3 of the table.",)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "case_01,b,30", "line 5 names case_01 again"),
        (CLEAN.replace("40", "40,5"), "line 3 has more cells"),
        (CLEAN.partition("\n")[2], "no headings"),
        ("id,age\nx,3", "no column of the table names the cases"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        table(tmp_path, text)


def test_a_list_gives_its_other_columns_and_what_the_rows_of_a_cases_parts_agree_on(tmp_path):
    rows = [f"s{n};s{n}_{bone}.stl;{bone};{n},5" for n in (1, 2) for bone in ("tibia", "talus")]
    (path := tmp_path / "list.csv").write_text("\n".join(["name;mesh;bone;age", *rows]))
    columns = io.listed_covariates(path, io.find_cases(path)).columns
    assert columns == {"name": ["s1", "s2"], "bone": ["", ""], "age": ["1,5", "2,5"]}
