import numpy as np
import pydicom
import pytest
from file_samples import texture, tilted_grid, write_dicom_folder

from robustanatomy import io
from robustanatomy.errors import InputError


def test_a_programming_error_while_reading_is_not_blamed_on_the_file(tmp_path):
    write_dicom_folder(tmp_path, texture(6, 1, 16, 24).astype(np.uint16), tilted_grid((1, 16, 24)))
    with pytest.raises(AttributeError, match="'dict' object"):
        io.read_cine(tmp_path, {"slice": 0})


@pytest.mark.parametrize(("tag", "value"), [("InstanceNumber", [1, 2]), ("PixelSpacing", 1)])
def test_a_tag_with_the_wrong_number_of_values_is_blamed_on_the_file(tmp_path, tag, value):
    write_dicom_folder(tmp_path, texture(6, 1, 16, 24).astype(np.uint16), tilted_grid((1, 16, 24)))
    image = pydicom.dcmread(tmp_path / "IM0_1")
    setattr(image, tag, value)
    image.save_as(tmp_path / "IM0_1")
    with pytest.raises(InputError, match=f"IM0_1: it is damaged: its {tag}"):
        io.read_cine(tmp_path)
