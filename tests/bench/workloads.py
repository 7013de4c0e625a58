"""What is measured: chains, their frames, and their targets."""

from dataclasses import dataclass

import cv2
import numpy as np
import oracle
from harness import noise

HEIGHT, WIDTH = 1552, 1480
THREE = np.array([[1, 2, 1], [2, 4, 2], [1, 2, 1]])
SEVEN = np.random.default_rng(7).integers(1, 10, (7, 7))
LOW, HIGH = 20, 50


def convolve(weights, divisor):
    return f"convolve weights={','.join(map(str, weights.ravel()))} divisor={divisor}"


@dataclass(frozen=True)
class Workload:
    key: str  # names the peers' functions
    chain: str
    dtype: str
    gpu: float = 1  # target speed relative to NPP; if 1, the speed of a plain copy also passes
    cpu: float = 1  # the same, against OpenCV
    format: str = ""
    label: str = ""

    @property
    def name(self):
        return f"`{self.label or self.chain}`, {self.format or self.dtype}".replace("|", "\\|")

    @property
    def header(self):
        return {"format": self.format} if self.format else {}

    def frame(self, photo=None):
        if self.key == "canny":
            return scene(photo)
        return noise((HEIGHT, WIDTH, 3)[: 3 if "RGB" in self.format else 2], self.dtype)

    def expected(self, image):
        mosaic = {"mosaic": "RG"} if "Bayer" in self.format else {}
        return oracle.apply(self.chain, image, **mosaic)


def scene(photo):
    """The photo, mirrored until it fills the frame; without one, blurred noise."""
    if photo is None:
        blobs = cv2.GaussianBlur(
            np.random.default_rng(0).normal(128, 400, (HEIGHT, WIDTH)), (0, 0), 4
        )
        return oracle.saturate(blobs, "uint8")
    image = cv2.imread(str(photo), cv2.IMREAD_GRAYSCALE)
    return np.pad(image, [(0, HEIGHT), (0, WIDTH)], "symmetric")[:HEIGHT, :WIDTH].copy()


def both(key, chain, *targets, format="", label=""):
    return [
        Workload(
            key, chain, f"uint{bits}", *targets, format=format and f"{format}{bits}", label=label
        )
        for bits in (8, 16)
    ]


MAIN = Workload("median_sobel", "median | sobel norm=l1", "uint16", 4, 4)
WORKLOADS = [
    *both(MAIN.key, MAIN.chain, 4, 4),
    *both(
        "convolve_sobel",
        f"{convolve(THREE, 16)} | sobel norm=l1",
        4,
        4,
        label="3x3 convolve | sobel norm=l1",
    ),
    Workload("gray_median_sobel", "gray | median | sobel norm=l1", "uint8", 4, 4, "RGB8"),
    *both("gaussian", "gaussian sigma=2.5 size=15", 3, 1.5),
    *both("convolve7", convolve(SEVEN, 256), 3, 1.5, label="7x7 convolve"),
    Workload("canny", f"gaussian sigma=1.5 | canny low={LOW} high={HIGH}", "uint8", 3, 1.5),
    Workload("tophat", "tophat size=15", "uint16", 4, 1.5),
    *both("gray", "gray", format="RGB"),
    *both("median3", "median"),
    *both("median5", "median size=5"),
    *both("convolve3", convolve(THREE, 16), label="3x3 convolve"),
    *both("sobel", "sobel"),
    *both("threshold", "threshold level=100"),
    *both("debayer", "debayer", format="BayerRG"),
    *both("crop", "crop x=101 y=100 width=1200 height=1200"),
    *both("bin", "bin"),
    *both("convert", "convert type=float32"),
]
