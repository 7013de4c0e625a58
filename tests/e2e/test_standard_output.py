"""rimlight recv with -o -."""

import scans
from harness import finish


def test_force_with_standard_output_looks_for_no_numbered_files(start, tmp_path):
    daemon = scans.start_daemon(start, tmp_path)
    (tmp_path / "-").write_text("kept")
    flags = "--force", "--count", 1
    with scans.recording(daemon, "-", "cam/stats", *flags, cwd=tmp_path) as recorder:
        scans.send(daemon, [0])
        assert len(finish(recorder)[0].splitlines()) == 2
    assert (tmp_path / "-").read_text() == "kept"
