import pytest

from robustanatomy import io
from robustanatomy.errors import InputError
from robustanatomy.io.cases.lists import read_list

ROWS = ["name,labels,image", "Zoë,labels/a 1.nii.gz,scans/a.nrrd", "02,labels/b.seg.nrrd,scans/b"]
CLEAN = "\n".join(ROWS) + "\n"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names]


@pytest.fixture
def folder(tmp_path):
    touch(tmp_path, "labels/a 1.nii.gz", "labels/b.seg.nrrd", "scans/a.nrrd", "scans/b/1.dcm")
    return tmp_path


def listed(folder, content):
    (folder / "list.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return io.find_cases(folder / "list.csv")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").replace("/", "\\"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Label study, spring\n\n" + CLEAN + ",,\n\nTotal,2,\nChecked twice\n",
        "\n".join(",".join(f'"{cell}"' for cell in row.split(",")) for row in ROWS),
        "\n".join(f",{row}," for row in [ROWS[0], ROWS[1], ",,", ROWS[0], ROWS[2]]),
        "Scan date,IMAGE,Subject ID,Segmentation file\n"
        "2020,scans/a.nrrd,Zoë,labels/a 1.nii.gz\n2021,scans/b,02,labels/b.seg.nrrd",
    ],
)
def test_a_list_gives_the_same_cases_however_it_was_saved(folder, content):
    assert listed(folder, content) == [
        io.CaseFiles("Zoë", folder / "labels/a 1.nii.gz", folder / "scans/a.nrrd"),
        io.CaseFiles("02", folder / "labels/b.seg.nrrd", folder / "scans/b"),
    ]


def test_a_title_or_note_among_numbered_cases_is_no_case(folder):
    text = "id,labels\nControls\nP1,labels/a 1.nii.gz\nPatients\nP2,labels/b.seg.nrrd\nUnchecked\nTotal 2"
    assert [case.name for case in listed(folder, text)] == ["P1", "P2"]


@pytest.mark.parametrize("text", ["image\nscans/b\nscans/lost", "name,image\nP1,scans/b\nThe last one,scans/lost"])
def test_a_row_whose_folder_is_missing_is_not_taken_for_a_note(folder, text):
    (folder / "list.csv").write_text(text)
    assert [row.files["image"].name for row in read_list(folder / "list.csv")] == ["b", "lost"]


def test_one_column_of_files_needs_no_heading(folder):
    assert [case.name for case in listed(folder, "labels/a 1.nii.gz\nlabels/b.seg.nrrd")] == ["a 1", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN.encode("cp1252"), "line 2 is not in Unicode.*UTF-8"),
        (CLEAN.replace("labels/b.seg.nrrd", ""), "line 3 names no label map"),
        (CLEAN.replace("name,labels,image", "name,mask,labels"), "columns 2 and 3"),
        ("\n".join(ROWS[1:]), "headings"),
        (CLEAN + ROWS[1].replace("Zoë", "03"), "lines 2 and 4"),
        (ROWS[0], "no cases"),
        (CLEAN + "Ada,,\n", "line 4 names no label map"),
        (CLEAN + "\n03\nTotal,3\n", "line 5 names no label map"),
        (CLEAN.replace("02,", "Ada\n02,"), "line 3 names no label map"),
    ],
)
def test_an_ambiguous_list_is_refused_with_its_cause(folder, content, message):
    with pytest.raises(InputError, match=message):
        listed(folder, content)


def test_a_name_from_a_list_cannot_leave_the_output_folder(folder):
    assert listed(folder, CLEAN.replace("Zoë", "../up"))[0].name == "_._up"


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path):
    paths = touch(tmp_path, "x/1/seg.nii", "y/1/SEG.nii", "y/other.nii", "y/other.stl")
    assert [case.name for case in io.find_cases(paths + paths[:1])] == ["x_seg", "y_SEG", "other", "other_2"]


def test_images_are_paired_by_name_in_any_format_and_without_the_usual_tags(tmp_path):
    labels = touch(tmp_path, "labels/A.seg.nrrd", "labels/b_mask.nii.gz", "labels/c.nii.gz", "labels/d.stl")
    images = touch(tmp_path, "images/a.nii", "images/b.mha", "images/c_0000.nii.gz", "images/d/1.dcm")
    assert [case.image for case in io.find_cases(labels, tmp_path / "images")] == [*images[:3], images[3].parent]
    images[1].unlink()
    with pytest.raises(InputError, match=r"b_mask.nii.gz: .*no image"):
        io.find_cases(labels, tmp_path / "images")


def test_one_image_is_never_given_to_two_cases(tmp_path):
    labels = touch(tmp_path, "x/a.nii", "y/a.nii", "images/a.nii")[:2]
    with pytest.raises(InputError, match="CSV list"):
        io.find_cases(labels, tmp_path / "images")
