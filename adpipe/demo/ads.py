"""The demo's two animated commercials. Both brands are invented, and the words model-written."""

from collections.abc import Callable
from functools import partial
from math import sin

import numpy as np
from PIL.Image import Image

from adpipe.demo.canvas import HEIGHT, WIDTH, Canvas
from adpipe.demo.film import Mover, Part, Shot, Tune

Path = Callable[[float], tuple[float, float]]
RED = "#b8472f", "#ff9873", "#ec6d4b", "#a63d29"
YELLOW = "#c48d1c", "#ffdd7d", "#f2b93d", "#b07c14"
BLUE = "#0f3d52", "#3d8fa8", "#1c6079", "#0b2f41"


def _arrives(x: float, y: float, after_s: float = 0) -> Path:
    """From that far away, slowing as it comes."""

    def path(time_s: float) -> tuple[float, float]:
        left = min(max(1 - (time_s - after_s) / 1.2, 0), 1) ** 3
        return x * left, y * left

    return path


def _falls(speed: float) -> Path:
    return lambda time_s: (0, speed * (time_s - 1.5))


def _bobs(time_s: float) -> tuple[float, float]:
    return 0, 30 * sin(3 * time_s)


def _studio(wall: str, floor: str) -> Image:
    canvas = Canvas(floor, wall, wall)
    canvas.glow(800, 400, 760, "#ffffffd0", squash=0.7)
    canvas.fade((0, 700, WIDTH, HEIGHT), (wall, floor))
    return canvas.image


def _plain(*colours: str) -> Callable[[], Image]:
    return lambda: Canvas(*colours).image


def _slogan(x: float, colour: str, *lines: str) -> Mover:
    def draw(canvas: Canvas) -> None:
        for number, line in enumerate(lines):
            canvas.text(x, 380 + 140 * number, line, 120, colour)

    return Mover(draw, _arrives(2 * (x - 800), 0))


def _card(logo: Callable[[Canvas], None], name: str, address: str, offer: str) -> list[Mover]:
    def names(canvas: Canvas) -> None:
        canvas.text(800, 450, name, 160, "#ffffff")
        canvas.text(800, 580, address, 54, "#ffffff")

    def button(canvas: Canvas) -> None:
        reach = 17 * len(offer) + 30
        canvas.box((800 - reach, 670, 800 + reach, 766), "#ffd166", 48)
        canvas.text(800, 718, offer, 48, "#22282e")

    return [Mover(logo, _arrives(0, -400)), Mover(names), Mover(button, _arrives(0, 300, 0.4))]


def _bean(canvas: Canvas, x: float, y: float, size: float, colour: str) -> None:
    canvas.disc(x, y, size * 1.25, colour, squash=0.72)
    along = np.linspace(-1, 1, 20)
    crease = zip(x + along * size * 1.1, y + np.sin(along * np.pi) * size / 7, strict=True)
    canvas.pen.line(list(crease), "#fbf0de", max(2, round(size / 9)), joint="curve")


def _beans(canvas: Canvas) -> None:
    for x, y, size in canvas.random.uniform((900, 50, 18), (1540, 850, 44), (26, 3)):
        _bean(canvas, x, y, size, "#5a3523")


def _bag(canvas: Canvas, x: float) -> None:
    canvas.glow(x, 775, 300, "#4a2410b0", squash=0.12)
    canvas.fade((x - 190, 170, x + 190, 775), ("#33201a", "#6b4433", "#2b1a15"), 22, True)
    canvas.box((x - 198, 150, x + 198, 205), "#2b1a15", 8)
    canvas.box((x - 140, 320, x + 140, 660), "#fbf0de", 14)
    _bean(canvas, x, 430, 58, "#c8553d")
    canvas.text(x, 555, "Brumalo", 58, "#3b241c")
    canvas.text(x, 612, "DARK ROAST", 24, "#c8553d")


def _cup(canvas: Canvas, x: float, half: float) -> None:
    top = 765 - 1.9 * half
    canvas.glow(x, 775, 2 * half, "#4a2410b0", squash=0.16)
    canvas.disc(x, 765, 1.5 * half, "#f3ece4", squash=0.16)
    handle = x + 0.6 * half, top + 0.35 * half, x + 1.65 * half, top + 1.45 * half
    canvas.pen.ellipse(handle, outline="#f3ece4", width=round(half / 5))
    china = "#d9cfc6", "#ffffff", "#cfc3b8"
    canvas.fade((x - half, top, x + half, 765), china, round(0.43 * half), sideways=True)
    canvas.disc(x, top + 0.2 * half, half, "#ffffff", squash=0.3)
    canvas.disc(x, top + 0.22 * half, 0.87 * half, "#6b3d22", squash=0.26)


def _steam(canvas: Canvas) -> None:
    for x, y in ((390, 300), (460, 230), (530, 290)):
        canvas.glow(x, y, 44, "#ffffffd0", squash=3.4)


def _peaks(canvas: Canvas, x: float, y: float, size: float, colour: str) -> None:
    outline = ((-1, 0), (-0.25, -1.2), (0.2, -0.5), (0.45, -0.85), (1, 0))
    canvas.shape(colour, *((x + dx * size, y + dy * size) for dx, dy in outline))


def _bottle(canvas: Canvas, x: float, top: float, shades: tuple[str, ...]) -> None:
    half = (780 - top) / 4.8
    canvas.glow(x + 20, 778, half * 2, "#06302fc0", squash=0.16)
    canvas.pen.ellipse((x - 42, top - 135, x + 42, top - 45), outline="#22282e", width=13)
    cap = (x - half / 2, top - 80, x + half / 2, top + 20)
    canvas.fade(cap, ("#7d868e", "#ffffff", "#b4bcc3", "#69727a"), radius=12, sideways=True)
    canvas.fade((x - half, top, x + half, 780), shades, radius=60, sideways=True)
    _peaks(canvas, x, top / 2 + 370, half * 0.5, "#ffffff")
    canvas.text(x, top / 2 + 405, "TARNWICK", round(half / 3.4), "#ffffff")


def _ice(canvas: Canvas) -> None:
    for x, y, size in canvas.random.uniform((20, 20, 50), (720, 780, 100), (14, 3)):
        canvas.box((x, y, x + size, y + size), "#ffffff70", 14)
        canvas.box((x + 10, y + 10, x + size / 2, y + 20), "#ffffffd0", 5)


BRUMALO = Part(
    Tune((0, 4, 7, 12, 9, 7, 4, 7), 0.25, 0.3),
    [
        Shot(
            _plain("#f2a65a", "#d9603f"),
            3,
            "Tired of bitter coffee? Wake up to Brumalo.",
            [
                Mover(_beans, _falls(220)),
                Mover(partial(_bag, x=1180), _bobs),
                _slogan(460, "#ffffff", "NEW", "DARK ROAST"),
            ],
        ),
        Shot(
            _plain("#2b1a15", "#7a4a30"),
            3,
            "Rich, smooth, and roasted fresh every day.",
            [
                Mover(_steam, _falls(-50)),
                Mover(partial(_cup, x=460, half=200), _arrives(-500, 0)),
                _slogan(1180, "#ffd166", "RICH AND", "SMOOTH"),
            ],
        ),
        Shot(
            partial(_studio, "#f8d9b4", "#e9b583"),
            4,
            "Brumalo Dark Roast, delivered to your door. Try it today.",
            [
                Mover(partial(_bag, x=660), _arrives(-700, 0)),
                Mover(partial(_cup, x=1060, half=115), _arrives(700, 0, 0.5)),
            ],
        ),
        Shot(
            _plain("#d9603f", "#9c3524"),
            5,
            "Order now at brumalo.example, and use code SUNRISE for a free bag. Brumalo.",
            _card(
                partial(_bean, x=800, y=240, size=85, colour="#3b241c"),
                "Brumalo",
                "brumalo.example",
                "A FREE BAG WITH CODE SUNRISE",
            ),
        ),
    ],
)
TARNWICK = Part(
    Tune((9, 9, 16, 14, 12, 14), 0.3, 0.3),
    [
        Shot(
            _plain("#7fdcf0", "#1f8fc0"),
            3,
            "Introducing the all-new Tarnwick bottle.",
            [
                Mover(_ice, _falls(260)),
                Mover(partial(_bottle, x=420, top=220, shades=BLUE), _bobs),
                _slogan(1100, "#0b2f41", "COLD FOR", "24 HOURS"),
            ],
        ),
        Shot(
            _plain("#0b2f41", "#16607a"),
            3,
            "Ice cold all day, and guaranteed for life.",
            [
                Mover(partial(_bottle, x=1200, top=220, shades=RED), _arrives(0, -700)),
                _slogan(520, "#8fe0d2", "GUARANTEED", "FOR LIFE"),
            ],
        ),
        Shot(
            partial(_studio, "#bfe6df", "#8fcfc6"),
            4,
            "Now in three colours. Hurry, the sale ends on Sunday.",
            [
                Mover(partial(_bottle, x=500, top=330, shades=RED), _arrives(-700, 0, 0.3)),
                Mover(partial(_bottle, x=1100, top=330, shades=YELLOW), _arrives(700, 0, 0.6)),
                Mover(partial(_bottle, x=800, top=220, shades=BLUE), _arrives(0, -500)),
            ],
        ),
        Shot(
            _plain("#16607a", "#0b2f41"),
            5,
            "Shop now at tarnwick.example, and use code SUMMIT to save twenty percent. Tarnwick.",
            _card(
                partial(_peaks, x=800, y=330, size=140, colour="#8fe0d2"),
                "TARNWICK",
                "tarnwick.example",
                "20% OFF WITH CODE SUMMIT",
            ),
        ),
    ],
)
