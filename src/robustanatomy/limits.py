"""The largest inputs accepted. Readers check a header against these before they allocate anything."""

from dataclasses import dataclass

from .errors import InputError


@dataclass(frozen=True)
class Limit:
    most: int
    what: str
    remedy: str

    def check(self, count: int, source: object = "") -> None:
        if count > self.most:
            raise InputError(f"{count:,} {self.what} are more than the limit of {self.most:,}", self.remedy, source)


FRAMES = Limit(20_000, "frames", "Cut the clip into shorter ones")
FRAME_PIXELS = Limit(2048 * 2048, "pixels in a frame", "Crop or shrink the frames")
CINE_PIXELS = Limit(400_000_000, "pixels in all frames", "Crop the frames, or cut the clip into shorter ones")
DESCRIPTOR_PIXELS = Limit(50_000_000, "pixels in all frames of a slice", "Use the robust method, or a shorter clip")
VOXELS = Limit(1024**3, "voxels", "Crop the volume or resample it more coarsely")
MESH_POINTS = Limit(10_000_000, "mesh points", "Decimate the mesh")
CASES = Limit(5_000, "cases", "Use a sample of the cohort")
MODEL_VALUES = Limit(500_000_000, "numbers in a model", "Build it with fewer points or cases")
