"""Loads tests/driver/faults.c into a program, to watch its OpenCL calls or make them fail."""

from harness import BIN

SHIM = BIN / "libfaults.so"


def with_shim(**variables: str) -> dict[str, str]:
    """The environment that loads the library, with these further variables."""
    sanitizer = "verify_asan_link_order=0:detect_leaks=0"
    return {"LD_PRELOAD": str(SHIM), "ASAN_OPTIONS": sanitizer, **variables}
