"""Rates against frame sizes as SVG, with both axes logarithmic."""

from html import escape
from math import ceil, floor, log10

WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 720, 400, 90, 690, 50, 350
INKS = ["#d97700", "#2f9e62", "#3577c9", "#777"]


def text(x, y, words, anchor="middle", ink="#222"):
    return (
        f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" fill="{ink}">{escape(words)}</text>'
    )


def draw(title, sides, curves):
    rates = [rate for curve in curves.values() for rate in curve]
    low, high = floor(log10(min(rates))), ceil(log10(max(rates)))
    places = [
        LEFT + (RIGHT - LEFT) * log10(s / sides[0]) / log10(sides[-1] / sides[0]) for s in sides
    ]

    def height_of(rate):
        return BOTTOM - (BOTTOM - TOP) * (log10(rate) - low) / (high - low)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="-20 0 {WIDTH + 20} {HEIGHT}" '
        'font-family="sans-serif" font-size="13">',
        '<rect x="-20" width="100%" height="100%" fill="#fff"/>',
        text(WIDTH / 2, 24, f"Frames a second: {title}"),
        text((LEFT + RIGHT) / 2, BOTTOM + 40, "pixels on a side"),
        *(text(x, BOTTOM + 20, str(side)) for x, side in zip(places, sides, strict=True)),
    ]
    for decade in range(low, high + 1):
        y = height_of(10**decade)
        parts.append(f'<path d="M{LEFT} {y:.0f}H{RIGHT}" stroke="#ddd"/>')
        parts.append(text(LEFT - 8, y + 4, f"{10**decade:,}", "end"))
    for row, ((name, curve), ink) in enumerate(zip(curves.items(), INKS, strict=False)):
        points = " ".join(f"{x:.0f},{height_of(r):.0f}" for x, r in zip(places, curve, strict=True))
        parts.append(f'<polyline points="{points}" fill="none" stroke="{ink}" stroke-width="2"/>')
        parts.append(text(RIGHT, TOP + 16 * (row + 1), name, "end", ink))
    return "\n".join([*parts, "</svg>\n"])
