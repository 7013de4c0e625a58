"""Plots as SVG, with both axes logarithmic."""

from html import escape
from math import ceil, floor, log10

import numpy as np

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 400, 90, 690, 50, 350
INKS = ["#d97700", "#2f9e62", "#3577c9", "#777", "#b8408f", "#111"]


def text(x, y, words, anchor="middle", ink="#222"):
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{ink}">{escape(words)}</text>'
    )


def place(value, ticks, start, end):
    low, high = min(ticks), max(ticks)
    return start + (end - start) * log10(value / low) / log10(high / low)


def chart(title, x_name, x_ticks, y_ticks, curves):
    """Ticks map a value to its label. Each curve is a list of (x, y)."""
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-20 0 {WIDTH + 20} {HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        '<rect x="-20" width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 24, title),
        text((LEFT + RIGHT) / 2, BOTTOM + 40, x_name),
        *(text(place(x, x_ticks, LEFT, RIGHT), BOTTOM + 20, x_ticks[x]) for x in x_ticks),
    ]
    for value, label in y_ticks.items():
        y = place(value, y_ticks, BOTTOM, TOP)
        parts.append(f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y + 4, label, "end"))
    for row, ((name, curve), ink) in enumerate(zip(curves.items(), INKS, strict=False)):
        points = " ".join(
            f"{place(x, x_ticks, LEFT, RIGHT):.0f},{place(y, y_ticks, BOTTOM, TOP):.0f}"
            for x, y in curve
        )
        parts.append(f'<polyline points="{points}" fill="none" stroke="{ink}" stroke-width="2"/>')
        parts.append(text(RIGHT, TOP + 16 * (row + 1), name, "end", ink))
    return "\n".join([*parts, "</svg>\n"])


def decades(values):
    powers = range(floor(log10(min(values))), ceil(log10(max(values))) + 1)
    return {10**power: f"{10**power:,}" for power in powers}


def draw(title, sides, curves):
    """Rates against frame sizes."""
    return chart(
        f"Frames a second: {title}",
        "pixels on a side",
        {side: str(side) for side in sides},
        decades([rate for curve in curves.values() for rate in curve]),
        {name: zip(sides, curve, strict=True) for name, curve in curves.items()},
    )


def distributions(title, samples):
    """For each set of times, the share of frames that took at least so long."""
    curves = {}
    for name, times in samples.items():
        shares = np.geomspace(1, max(1 / len(times), 1e-4), 40)
        curves[name] = list(zip(np.quantile(times, 1 - shares), shares, strict=True))
    times = [time for curve in curves.values() for time, _ in curve]
    return chart(
        f"{title}: the share of frames that took longer",
        "microseconds",
        decades([*times, 10_000]),
        {10**-power: f"{100 / 10**power:g}%" for power in range(5)},
        curves,
    )
