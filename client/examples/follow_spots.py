"""Links the spots of successive frames into tracks. It reads spots.csv, and writes tracks.csv."""

import numpy as np

MAX_STEP = 6  # the furthest that a spot moves between two frames, in pixels

rows = np.genfromtxt("spots.csv", delimiter=",", names=True, ndmin=1)
tracks: list[list[tuple[float, float, float]]] = []  # each is a list of (frame, x, y)
current: list[int] = []  # the tracks that had a spot in the frame before
counts = []
for frame in np.unique(rows["frame"]):
    spots = rows[(rows["frame"] == frame) & (rows["rows"] > 0)]  # an empty table also has a line
    counts.append(len(spots))
    free, current = current, []
    for x, y in zip(spots["x"], spots["y"], strict=True):
        # A spot continues the nearest track that no other spot has taken, or begins a new one.
        steps = [np.hypot(x - tracks[i][-1][1], y - tracks[i][-1][2]) for i in free]
        if steps and min(steps) <= MAX_STEP:
            current.append(free.pop(np.argmin(steps)))
        else:
            current.append(len(tracks))
            tracks.append([])
        tracks[current[-1]].append((frame, x, y))

table = [(number, *point) for number, track in enumerate(tracks) for point in track]
np.savetxt("tracks.csv", table, "%.10g", ",", header="track,frame,x,y", comments="")
print(f"{min(counts)} to {max(counts)} spots in {len(counts)} frames make {len(tracks)} tracks")
