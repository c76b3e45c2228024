"""A drawing of a few kinds of shape, written as SVG or PNG.

Importing matplotlib and laying out its figures would cost a small run more than training does.
"""

import io
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal, Self
from unicodedata import east_asian_width

Point = tuple[float, float]
Anchor = Literal["start", "middle", "end"]

INK = "#1c2430"
SHARP_BELOW = 800  # pixels of width, under which a PNG is drawn at twice its size


@dataclass(frozen=True)
class Shape:
    """`size` is a line's width, a dot's radius, or a text's height. A box has two corners."""

    kind: Literal["line", "box", "dot", "text"]
    points: Sequence[Point]
    colour: str
    size: float = 1
    text: str = ""
    anchor: Anchor = "middle"
    upright: bool = False  # reads from bottom to top


@dataclass
class Canvas:
    """Lengths are in CSS pixels, from the top left."""

    width: int
    height: int
    shapes: list[Shape] = field(default_factory=list)

    def line(self, points: Sequence[Point], colour: str, width: float = 1) -> None:
        self.shapes.append(Shape("line", points, colour, width))

    def box(self, left: float, top: float, width: float, height: float, colour: str) -> None:
        self.shapes.append(Shape("box", [(left, top), (left + width, top + height)], colour))

    def dot(self, at: Point, radius: float, colour: str) -> None:
        self.shapes.append(Shape("dot", [at], colour, radius))

    def text(
        self,
        at: Point,
        text: str,
        anchor: Anchor = "middle",
        size: float = 12,
        colour: str = INK,
        upright: bool = False,
    ) -> None:
        self.shapes.append(Shape("text", [at], colour, size, text, anchor, upright))

    @classmethod
    def grid(cls, parts: Sequence["Canvas"], columns: int) -> Self:
        """Lay out `parts`, each in a cell as large as the largest."""
        width = max((part.width for part in parts), default=1)
        height = max((part.height for part in parts), default=1)
        whole = cls(width * columns, height * max(1, -(-len(parts) // columns)))
        for place, part in enumerate(parts):
            left, top = place % columns * width, place // columns * height
            for shape in part.shapes:
                moved = [(x + left, y + top) for x, y in shape.points]
                whole.shapes.append(replace(shape, points=moved))
        return whole

    def svg(self) -> bytes:
        """Text stays text, so that the browser draws it in a font that has its script."""
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{self.width}" height="{self.height}" '
            f'viewBox="0 0 {self.width} {self.height}" font-family="sans-serif">'
            f"{''.join(map(_element, self.shapes))}</svg>"
        ).encode()

    def png(self) -> bytes:
        from PIL import Image, ImageDraw

        scale = 2 if self.width < SHARP_BELOW else 1
        image = Image.new("RGB", (self.width * scale, self.height * scale), "white")
        pen = ImageDraw.Draw(image)
        for shape in self.shapes:
            points, size = [(x * scale, y * scale) for x, y in shape.points], shape.size * scale
            if shape.kind == "line":
                pen.line(points, shape.colour, max(1, round(size)))
            elif shape.kind == "box":
                pen.rectangle(points, shape.colour)
            elif shape.kind == "dot":
                pen.circle(points[0], size, shape.colour)
            else:
                _write(image, shape, points[0], size)
        buffer = io.BytesIO()
        image.save(buffer, "png", compress_level=2)
        return buffer.getvalue()


def text_width(text: str, size: float) -> float:
    """Estimate it, on the wide side, as the font is the reader's."""
    return size * sum(
        1 if east_asian_width(letter) in "WF" else 0.75 if letter.isupper() else 0.6
        for letter in text
    )


def _element(shape: Shape) -> str:
    (x, y), fill = shape.points[0], f'fill="{shape.colour}"'
    if shape.kind == "line":
        points = " ".join(f"{x:.1f},{y:.1f}" for x, y in shape.points)
        stroke = f'stroke="{shape.colour}" stroke-width="{shape.size:.1f}"'
        return f'<polyline points="{points}" fill="none" {stroke}/>'
    if shape.kind == "box":
        width, height = shape.points[1][0] - x, shape.points[1][1] - y
        return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" {fill}/>'
    if shape.kind == "dot":
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{shape.size:.1f}" {fill}/>'
    place = f"translate({x:.1f} {y:.1f}){' rotate(-90)' * shape.upright}"
    return (
        f'<text transform="{place}" dy=".35em" font-size="{shape.size}" '
        f'text-anchor="{shape.anchor}" {fill}>{escape(shape.text)}</text>'
    )


def _write(image: Any, shape: Shape, at: Point, size: float) -> None:
    from PIL import Image, ImageDraw

    font = _font(size)
    mask = Image.new("L", (int(font.getlength(shape.text)) + 2, int(1.4 * size)))
    ImageDraw.Draw(mask).text((1, mask.height / 2), shape.text, 255, font, "lm")
    before = {"start": 0, "middle": 0.5, "end": 1}[shape.anchor] * mask.width
    if shape.upright:
        mask = mask.rotate(90, expand=True)
        corner = (at[0] - mask.width / 2, at[1] + before - mask.height)
    else:
        corner = (at[0] - before, at[1] - mask.height / 2)
    image.paste(shape.colour, tuple(map(round, corner)), mask)


@cache
def _font(size: float) -> Any:
    """Pillow's own font has only Latin letters. matplotlib's is found without importing it."""
    from PIL import ImageFont

    package: Any = find_spec("matplotlib")
    fonts = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf"
    return ImageFont.truetype(fonts / "DejaVuSans.ttf", size)
