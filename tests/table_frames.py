"""Tables of a test's choice, through the daemon that tests/driver/table_maker.c is linked into."""

import numpy as np
from harness import frame_parts

SETTINGS = "[output main]\nchain = copy\n[output table]\nchain = copy\n"


def start_table_maker(start, folder, *flags, **options):
    """Any output passes on the tables of send_table. The daemon knows this only of "table"."""
    (folder / "tables.ini").write_text(SETTINGS)
    return start("--config", folder / "tables.ini", *flags, program="rimlightd-tables", **options)


def table_parts(cells, keys, stream="cam1"):
    """A frame whose results are the array `cells`, with the header's further `keys`."""
    data = np.frombuffer(cells.tobytes(), "uint8")
    image = np.resize(data, (len(data) // 4096 + 1, 4096))
    meta = {"shape": list(cells.shape), "dtype": cells.dtype.name, **keys}
    return frame_parts(image, stream=stream, meta=meta)


def send_table(client, cells, keys, stream="cam1"):
    client.send("frame", *table_parts(cells, keys, stream))
    assert client.expect("ack")["outcome"] == "processed"
