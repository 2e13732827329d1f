"""A few drawing tools, on a 1600 by 900 sheet. Colours are CSS names, with or without alpha."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFilter, ImageFont

WIDTH, HEIGHT = 1600, 900
Box = tuple[float, float, float, float]


class Canvas:
    def __init__(self, *background: str) -> None:
        self.image = Image.new("RGB", (WIDTH, HEIGHT))
        self.pen = ImageDraw.Draw(self.image, "RGBA")
        self.random = np.random.default_rng(7)
        self.fade((0, 0, WIDTH, HEIGHT), background)

    def fade(
        self, box: Box, colours: Sequence[str], radius: int = 0, sideways: bool = False
    ) -> None:
        """Fills a box with a gradient through the colours."""
        left, top, right, bottom = map(round, box)
        size = right - left, bottom - top
        stops = np.array([ImageColor.getrgb(colour) for colour in colours])
        along = np.linspace(0, len(stops) - 1, size[0] if sideways else size[1])
        line = np.stack([np.interp(along, range(len(stops)), band) for band in stops.T], axis=1)
        strip = Image.fromarray((line[None] if sideways else line[:, None]).astype(np.uint8))
        mask = Image.new("L", size)
        ImageDraw.Draw(mask).rounded_rectangle((0, 0, *size), radius, 255)
        self.image.paste(strip.resize(size), (left, top), mask)

    def box(self, box: Box, colour: str, radius: int = 0) -> None:
        self.pen.rounded_rectangle(box, radius, colour)

    def disc(self, x: float, y: float, radius: float, colour: str, squash: float = 1) -> None:
        self.pen.ellipse((x - radius, y - radius * squash, x + radius, y + radius * squash), colour)

    def shape(self, colour: str, *points: tuple[float, float]) -> None:
        self.pen.polygon(points, colour)

    def glow(self, x: float, y: float, radius: float, colour: str, squash: float = 1) -> None:
        """A soft disc: a light, or a shadow."""
        *rgb, alpha = ImageColor.getcolor(colour, "RGBA")  # type: ignore[misc]
        size = round(2 * radius), round(2 * radius * squash)
        distance = np.hypot(*np.mgrid[-1:1:128j, -1:1:128j])
        mask = Image.fromarray((alpha * np.clip(1 - distance, 0, 1) ** 1.5).astype(np.uint8))
        self.image.paste(tuple(rgb), (round(x - radius), round(y - size[1] / 2)), mask.resize(size))

    def text(self, x: float, y: float, words: str, size: int, colour: str) -> None:
        font = ImageFont.load_default(size)  # comes with Pillow
        self.pen.text((x, y), words, colour, font, anchor="mm", stroke_width=size // 45)

    def ridge(self, level: float, height: float, colour: str, peaks: int) -> None:
        """A line of hills that fills the sheet below it."""
        xs = np.linspace(0, WIDTH, 400)
        ys = np.full(len(xs), float(level))
        for octave in range(5):
            knots = np.linspace(0, WIDTH, 2 * peaks * 2**octave + 1)
            rises = self.random.uniform(0.4, 1, len(knots)) * (-1) ** np.arange(len(knots))
            ys += np.interp(xs, knots, rises) * height / 3.2**octave
        self.shape(colour, (0, HEIGHT), *zip(xs, ys, strict=True), (WIDTH, HEIGHT))

    def cloud(self, x: float, y: float, size: float, colour: str) -> None:
        self.box((x - 2 * size, y, x + 2 * size, y + size * 0.8), colour, round(size * 0.4))
        for offset, radius in ((-1.0, 0.6), (-0.1, 0.9), (0.9, 0.65)):
            self.disc(x + offset * size, y + (0.6 - radius) * size, radius * size, colour)

    def pine(self, x: float, ground: float, height: float, colour: str) -> None:
        self.box((x - height / 50, ground - height / 2, x + height / 50, ground), colour)
        for tier in range(6):
            top, reach = ground - height * (1 - tier * 0.13), height * (0.07 + tier * 0.028)
            foot = top + height * 0.25
            self.shape(colour, (x, top), (x + reach, foot), (x - reach, foot))

    def reflect(self, level: int, tint: str) -> None:
        """Water from `level` down, which mirrors what is above."""
        above = self.image.crop((0, 0, WIDTH, level)).transpose(Image.Transpose.FLIP_TOP_BOTTOM)
        mirrored = above.resize((WIDTH, HEIGHT - level)).filter(ImageFilter.BoxBlur((14, 2)))
        self.image.paste(mirrored, (0, level))
        self.box((0, level, WIDTH, HEIGHT), tint)
        for x, y, length in self.random.uniform((0, level, 30), (WIDTH, HEIGHT, 150), (50, 3)):
            self.box((x, y, x + length, y + 2), "#ffffff28")
