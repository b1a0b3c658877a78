import numpy as np
import pytest
from file_samples import write_video

from robustanatomy import io, motion


@pytest.mark.parametrize("seed", range(2))
def test_what_a_harsh_video_codec_shifts_is_no_event(seed, tmp_path):
    heart = motion.beating_heart(seed, side=160)
    grey = np.interp(heart.frames, np.percentile(heart.frames, [0, 100]), [0, 255]).astype(np.uint8)
    path = write_video(tmp_path / "clip.mp4", grey, "libx264", crf="26", preset="veryfast", threads="1")
    events = motion.analyse(io.read_cine(path)).events
    assert [event.peak_frame for event in events] == pytest.approx(heart.bulge_frames, abs=1)
