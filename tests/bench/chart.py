"""Draws each proxy's cost over HAProxy's as SVG, on a logarithmic scale."""

import math
from html import escape

LEFT, WIDTH, BAR, GAP = 130, 760, 15, 30
LEAST, MOST = 0.25, 256


def across(ratio: float) -> float:
    return LEFT + (WIDTH - LEFT - 40) * math.log(min(max(ratio, LEAST * 1.05), MOST) / LEAST) / math.log(
        MOST / LEAST
    )


def draw(ratios: dict[str, dict[str, float]]) -> str:
    """`ratios` is by row, then by proxy."""
    shapes, top = [
        '<text x="8" y="18" font-weight="bold">Cost over HAProxy (the line). Shorter is better.</text>'
    ], 24
    for title, row in ratios.items():
        top += GAP
        shapes.append(f'<text x="8" y="{top - 7}" font-weight="bold">{escape(title)}</text>')
        start = top
        for name, ratio in row.items():
            colour = "#1a7f5a" if name == "stile" else "#a9b1ba"
            shapes.append(f'<text x="{LEFT - 6}" y="{top + 11}" text-anchor="end">{escape(name)}</text>')
            size = f'width="{across(ratio) - LEFT:.0f}" height="{BAR - 2}"'
            shapes.append(f'<rect x="{LEFT}" y="{top}" {size} fill="{colour}"/>')
            shapes.append(
                f'<text x="{max(across(ratio), across(1)) + 5:.0f}" y="{top + 11}">{ratio:.2f}</text>'
            )
            top += BAR
        shapes.append(f'<path d="M{across(1):.0f} {start - 2}V{top}" stroke="#222"/>')
    size = f'width="{WIDTH}" height="{top + 10}"'
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" fill="#222">'
    )
    return "\n".join([head, f'<rect {size} fill="#fff"/>', *shapes, "</svg>\n"])
