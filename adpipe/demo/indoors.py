"""The demo's room, its products and their logo cards. Both brands are invented."""

import numpy as np
from PIL.Image import Image

from adpipe.demo.canvas import HEIGHT, WIDTH, Canvas
from adpipe.demo.outdoors import balloons


def living_room() -> Image:
    canvas = Canvas("#f3e4cf", "#e3ccb0")
    canvas.fade((0, 670, WIDTH, HEIGHT), ("#a8714a", "#c99465"))
    for x in range(-800, 2400, 160):
        canvas.pen.line((800 + (x - 800) * 0.6, 670, x, HEIGHT), "#00000022", 3)
    canvas.box((0, 648, WIDTH, 672), "#fffaf1")
    canvas.disc(830, 805, 520, "#efe3d0", squash=0.15)
    _window(canvas)
    for x, colour in ((640, "#d9774f"), (850, "#e9b44c")):
        canvas.box((x, 140, x + 170, 350), "#4a372c")
        canvas.box((x + 9, 149, x + 161, 341), "#fffaf1")
        canvas.disc(x + 95, 215, 38, colour)
        canvas.shape("#41707a", (x + 24, 322), (x + 72, 232), (x + 146, 322))
    for y in (230, 370):
        canvas.box((1290, y, 1540, y + 14), "#7b5236")
        for x in range(1305, 1500, 25):
            colour = canvas.random.choice(["#c8553d", "#3f6f7a", "#e9b44c", "#54486b", "#fffaf1"])
            canvas.box((x, y - canvas.random.uniform(60, 95), x + 22, y), str(colour))
    canvas.glow(1205, 330, 260, "#fff6cfe0")
    canvas.box((1200, 340, 1210, 715), "#3b302b")
    canvas.disc(1205, 717, 46, "#3b302b", squash=0.22)
    canvas.shape("#ffd98a", (1165, 250), (1245, 250), (1275, 350), (1135, 350))
    _sofa(canvas)
    _plant(canvas, 1430, 660)
    return canvas.image


def _window(canvas: Canvas) -> None:
    canvas.box((120, 110, 440, 520), "#fffaf1")
    canvas.image.paste(balloons().crop((900, 0, 1550, 860)).resize((288, 378)), (136, 126))
    canvas.box((274, 120, 286, 510), "#fffaf1")
    canvas.box((130, 310, 430, 320), "#fffaf1")
    for x in (60, 420):
        canvas.fade((x, 84, x + 84, 620), ("#c25f45", "#e08a68") * 3, radius=10, sideways=True)
    canvas.box((40, 76, 524, 88), "#4a372c", 6)


def _sofa(canvas: Canvas) -> None:
    canvas.glow(830, 735, 430, "#000000a0", squash=0.1)
    for x in (570, 1074):
        canvas.box((x, 690, x + 16, 738), "#4a372c")
    for x in (565, 832):
        canvas.fade((x, 430, x + 264, 620), ("#3f8a8c", "#2a666c"), radius=36)
    canvas.box((545, 630, 1115, 700), "#23565c", 16)
    for x in (590, 832):
        canvas.fade((x, 585, x + 239, 652), ("#52a0a0", "#357a7e"), radius=22)
    for x in (515, 1065):
        canvas.fade((x, 530, x + 80, 700), ("#3f8a8c", "#23565c"), radius=32)
    canvas.fade((612, 490, 722, 594), ("#f5c665", "#dfa238"), radius=24)
    canvas.fade((940, 490, 1050, 594), ("#fbeee0", "#e3cdb8"), radius=24)
    for x in (700, 946):
        canvas.box((x, 760, x + 14, 840), "#4a372c")
    canvas.disc(830, 760, 185, "#6e472e", squash=0.17)
    canvas.disc(830, 750, 185, "#99683f", squash=0.17)
    canvas.box((790, 712, 828, 754), "#fffaf1", 8)


def _plant(canvas: Canvas, x: float, y: float) -> None:
    along = np.linspace(0, np.pi, 16)
    for index, angle in enumerate((-0.75, 0.7, -0.4, 0.35, 0)):
        side = np.linspace(0, 250, 16) + 28j * np.sin(along)
        leaf = np.append(side, side.conj()[::-1]) * np.exp(1j * (angle - np.pi / 2))
        colour = ("#2f6b45", "#3f8553", "#58a066")[index // 2]
        canvas.shape(colour, *zip(x + leaf.real, y + 20 + leaf.imag, strict=True))
    canvas.shape("#c25f45", (x - 62, y), (x + 62, y), (x + 46, y + 110), (x - 46, y + 110))


def bottles() -> Image:
    canvas = _studio("#bfe6df", "#8fcfc6")
    for x, top, shades in (
        (500, 330, ("#b8472f", "#ff9873", "#ec6d4b", "#a63d29")),
        (1100, 330, ("#c48d1c", "#ffdd7d", "#f2b93d", "#b07c14")),
        (800, 220, ("#0f3d52", "#3d8fa8", "#1c6079", "#0b2f41")),
    ):
        half = (780 - top) / 4.8
        canvas.glow(x + 20, 778, half * 2, "#06302fc0", squash=0.16)
        canvas.pen.ellipse((x - 42, top - 135, x + 42, top - 45), outline="#22282e", width=13)
        cap = (x - half / 2, top - 80, x + half / 2, top + 20)
        canvas.fade(cap, ("#7d868e", "#ffffff", "#b4bcc3", "#69727a"), radius=12, sideways=True)
        canvas.fade((x - half, top, x + half, 780), shades, radius=60, sideways=True)
        _peaks(canvas, x, top / 2 + 370, half * 0.5, "#ffffff")
        canvas.text(x, top / 2 + 405, "TARNWICK", round(half / 3.4), "#ffffff")
    return canvas.image


def coffee() -> Image:
    canvas = _studio("#f8d9b4", "#e9b583")
    canvas.glow(800, 775, 520, "#4a2410b0", squash=0.1)
    canvas.fade((470, 170, 850, 775), ("#33201a", "#6b4433", "#4b2e23", "#2b1a15"), 22, True)
    canvas.box((462, 150, 858, 205), "#2b1a15", 8)
    canvas.box((520, 320, 800, 660), "#fbf0de", 14)
    _bean(canvas, 660, 430, 58, "#c8553d")
    canvas.text(660, 555, "Brumalo", 58, "#3b241c")
    canvas.text(660, 612, "DARK ROAST", 24, "#c8553d")
    canvas.disc(1060, 765, 175, "#f3ece4", squash=0.16)
    canvas.pen.ellipse((1130, 590, 1250, 715), outline="#f3ece4", width=22)
    canvas.fade((945, 550, 1175, 765), ("#d9cfc6", "#ffffff", "#cfc3b8"), 50, sideways=True)
    canvas.disc(1060, 572, 115, "#ffffff", squash=0.3)
    canvas.disc(1060, 574, 100, "#6b3d22", squash=0.26)
    for x, y in ((1030, 450), (1085, 400)):
        canvas.glow(x, y, 34, "#ffffffd0", squash=3.4)
    for x, y in canvas.random.uniform((330, 795), (960, 850), (9, 2)):
        _bean(canvas, x, y, 14, "#5a3523")
    return canvas.image


def bottle_card() -> Image:
    canvas = Canvas("#16607a", "#0b2f41")
    _peaks(canvas, 800, 330, 140, "#8fe0d2")
    return _card(canvas, "TARNWICK", "Cold for 24 hours", "20% OFF WITH CODE LAKE")


def coffee_card() -> Image:
    canvas = Canvas("#d9603f", "#9c3524")
    _bean(canvas, 800, 240, 85, "#3b241c")
    return _card(canvas, "Brumalo", "Mornings, roasted slowly", "ORDER NOW")


def _studio(wall: str, floor: str) -> Canvas:
    canvas = Canvas(floor, wall, wall)
    canvas.glow(800, 400, 760, "#ffffffd0", squash=0.7)
    canvas.fade((0, 700, WIDTH, HEIGHT), (wall, floor))
    return canvas


def _card(canvas: Canvas, name: str, slogan: str, offer: str) -> Image:
    canvas.text(800, 450, name, 160, "#ffffff")
    canvas.text(800, 580, slogan, 54, "#ffffff")
    canvas.box((800 - 17 * len(offer) - 30, 670, 800 + 17 * len(offer) + 30, 766), "#ffd166", 48)
    canvas.text(800, 718, offer, 48, "#22282e")
    return canvas.image


def _peaks(canvas: Canvas, x: float, y: float, size: float, colour: str) -> None:
    outline = ((-1, 0), (-0.25, -1.2), (0.2, -0.5), (0.45, -0.85), (1, 0))
    canvas.shape(colour, *((x + dx * size, y + dy * size) for dx, dy in outline))


def _bean(canvas: Canvas, x: float, y: float, size: float, colour: str) -> None:
    canvas.disc(x, y, size * 1.25, colour, squash=0.72)
    along = np.linspace(-1, 1, 20)
    crease = zip(x + along * size * 1.1, y + np.sin(along * np.pi) * size / 7, strict=True)
    canvas.pen.line(list(crease), "#fbf0de", max(2, round(size / 9)), joint="curve")
