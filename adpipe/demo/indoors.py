"""The demo's room."""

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
