"""The demo's outdoor pictures."""

from PIL.Image import Image

from adpipe.demo.canvas import HEIGHT, WIDTH, Canvas


def lake() -> Image:
    canvas = Canvas("#31498f", "#b478a8", "#ffbf8a", "#ffe9b0", "#ffe9b0")
    canvas.glow(1040, 340, 480, "#fff3c4e0")
    canvas.disc(1040, 330, 70, "#fffbe8")
    for x, y, size in ((300, 150, 46), (680, 230, 28), (1360, 170, 38)):
        canvas.cloud(x, y, size, "#f6c3c0")
    canvas.ridge(400, 95, "#a583b4", peaks=3)
    canvas.ridge(480, 60, "#6f65a3", peaks=4)
    canvas.ridge(560, 24, "#414a82", peaks=2)
    for x, height in canvas.random.uniform((0, 30), (WIDTH, 70), (110, 2)):
        canvas.pine(x, 616, height, "#26335f")
    canvas.reflect(610, "#2a468c55")
    canvas.disc(60, 940, 520, "#151d3b", squash=0.26)
    for x, height in ((70, 560), (220, 430), (350, 300), (1540, 480), (1420, 310)):
        canvas.pine(x, HEIGHT, height, "#151d3b")
    return canvas.image


def balloons() -> Image:
    canvas = Canvas("#2b86dd", "#7cc4f4", "#e4f5ff")
    for x, y, size in ((220, 210, 70), (1330, 150, 52), (860, 560, 44), (1450, 520, 62)):
        canvas.cloud(x, y, size, "#ffffff")
    canvas.ridge(730, 36, "#9cc7d8", peaks=3)
    canvas.disc(300, 1010, 900, "#79bd6a", squash=0.28)
    canvas.disc(1400, 1060, 950, "#4f9f58", squash=0.28)
    for x, height in canvas.random.uniform((1050, 50), (1580, 100), (14, 2)):
        canvas.pine(x, 810 + height / 2, height, "#27664a")
    for x, y, r, colour in ((640, 270, 160, "#ec4a4f"), (1110, 340, 88, "#f7a823")):
        _balloon(canvas, x, y, r, colour)
    _balloon(canvas, 280, 510, 52, "#7b5bd6")
    return canvas.image


def _balloon(canvas: Canvas, x: float, y: float, r: float, colour: str) -> None:
    for reach, paint in ((1, colour), (0.68, "#fff6e3"), (0.28, colour)):
        canvas.disc(x, y, r * reach, paint, squash=1 / reach)
        shoulder, neck = 0.8 * r * reach, 0.2 * r * reach
        canvas.shape(
            paint,
            *((x - shoulder, y + 0.6 * r), (x + shoulder, y + 0.6 * r)),
            *((x + neck, y + 1.35 * r), (x - neck, y + 1.35 * r)),
        )
    for side in (-1, 1):
        rope = (x + side * 0.19 * r, y + 1.35 * r, x + side * 0.12 * r, y + 1.6 * r)
        canvas.pen.line(rope, "#5b4032", 3)
    canvas.box((x - 0.15 * r, y + 1.56 * r, x + 0.15 * r, y + 1.78 * r), "#8a5a36", 5)


def street() -> Image:
    canvas = Canvas("#6dbdf0", "#e2f4fc", "#e2f4fc")
    canvas.cloud(560, 70, 36, "#ffffff")
    for x in range(-20, WIDTH, 120):
        canvas.box((x, canvas.random.uniform(70, 260), x + 108, 660), "#b2d3ea")
    fronts = zip(
        ("#d9694f", "#f0c463", "#4f9a98", "#ead9c3", "#8f6f9f", "#e48f5a"),
        (230, 130, 280, 170, 250, 150),
        ("BOOKS", "BAKERY", "CAFE", "HOTEL", "MARKET", "BIKES"),
        strict=True,
    )
    for index, (colour, top, sign) in enumerate(fronts):
        _shop(canvas, index * 268, top, colour, sign)
    canvas.fade((0, 660, WIDTH, 705), ("#d8d2c8", "#b9b2a8"))
    canvas.fade((0, 705, WIDTH, HEIGHT), ("#4c515e", "#363a46"))
    for x in range(30, WIDTH, 200):
        canvas.box((x, 795, x + 110, 805), "#f3efe2")
    for x in (268, 804, 1340):
        canvas.box((x - 5, 440, x + 5, 690), "#2c3342")
        canvas.disc(x, 430, 22, "#2c3342")
        canvas.disc(x, 432, 15, "#fff2bd")
    _car(canvas, 1010, 765, "#f7c22e")
    _car(canvas, 330, 850, "#d8363f")
    return canvas.image


def _shop(canvas: Canvas, x: float, top: int, colour: str, sign: str) -> None:
    canvas.box((x, top, x + 266, 660), colour)
    canvas.box((x, top, x + 266, top + 18), "#00000038")
    for y in range(top + 44, 420, 92):
        for left in (x + 28, x + 108, x + 188):
            canvas.box((left - 5, y - 5, left + 55, y + 67), "#fffaf0")
            canvas.fade((left, y, left + 50, y + 60), ("#35597f", "#8fc0dd"))
    canvas.box((x + 14, 492, x + 252, 536), "#2c3342", 6)
    canvas.text(x + 133, 514, sign, 30, "#fff6e0")
    canvas.fade((x + 22, 560, x + 170, 645), ("#ffe2a3", "#e0a05c"))
    canvas.box((x + 186, 560, x + 244, 660), "#493a3a")
    for stripe in range(10):
        left = x + 13 + stripe * 24
        canvas.box((left, 536, left + 24, 574), "#fffaf0" if stripe % 2 else "#c8433f", 6)


def _car(canvas: Canvas, x: float, y: float, colour: str) -> None:
    canvas.glow(x + 150, y + 26, 220, "#000000c0", squash=0.1)
    canvas.shape(colour, (x + 40, y - 55), (x + 85, y - 112), (x + 200, y - 112), (x + 255, y - 55))
    canvas.shape(
        "#cbe8f7", (x + 62, y - 62), (x + 92, y - 102), (x + 195, y - 102), (x + 232, y - 62)
    )
    canvas.box((x + 140, y - 104, x + 149, y - 60), colour)
    canvas.box((x, y - 62, x + 310, y), colour, 22)
    canvas.disc(x + 298, y - 38, 9, "#fffbe0")
    for wheel in (x + 68, x + 240):
        canvas.disc(wheel, y, 29, "#1b1d25")
        canvas.disc(wheel, y, 13, "#c9ccd4")


def skyline() -> Image:
    canvas = Canvas("#070c2b", "#232767", "#8b4587", "#8b4587")
    for x, y, size in canvas.random.uniform((0, 0, 1), (WIDTH, 420, 2.6), (150, 3)):
        canvas.disc(x, y, size, "#ffffffc0")
    canvas.glow(1270, 160, 230, "#c9d4ff90")
    canvas.disc(1270, 160, 52, "#fbf7e4")
    for x in range(-30, WIDTH, 74):
        canvas.box((x, canvas.random.uniform(370, 520), x + 70, 660), "#35306e")
    for x in range(10, WIDTH, 112):
        top = round(canvas.random.uniform(170, 380) + abs(x - 700) / 5)
        canvas.box((x, top, x + 94, 660), "#12163a")
        for y in range(top + 16, 630, 26):
            for left in range(x + 11, x + 80, 20):
                lit = canvas.random.random() < 0.5
                canvas.box((left, y, left + 11, y + 13), "#ffd782" if lit else "#252b5c")
    canvas.reflect(660, "#0a103878")
    return canvas.image


def camp() -> Image:
    canvas = Canvas("#8fd0f0", "#eaf7e8", "#eaf7e8")
    canvas.ridge(330, 70, "#a9cbd0", peaks=3)
    for ground, colour in ((520, "#6fa891"), (600, "#3f8063")):
        for x, height in canvas.random.uniform((0, 180), (WIDTH, 330), (30, 2)):
            canvas.pine(x, ground, height, colour)
    canvas.fade((0, 510, WIDTH, HEIGHT), ("#6aa855", "#3f7d42"))
    for x, height in ((90, 760), (290, 600), (1480, 720)):
        canvas.pine(x, 740, height, "#1f5540")
    canvas.glow(790, 765, 460, "#000000a0", squash=0.1)
    canvas.shape("#d9622b", (650, 430), (930, 450), (1090, 730), (840, 770))
    canvas.shape("#f7923b", (650, 430), (840, 770), (460, 760))
    canvas.shape("#4a2a1c", (650, 500), (730, 767), (570, 763))
    canvas.pen.line((650, 430, 380, 790), "#f3efe2", 3)
    canvas.glow(1230, 770, 150, "#ffd166c0")
    canvas.box((1160, 805, 1300, 830), "#4a372c", 12)
    for reach, colour in ((50, "#ec6d2b"), (26, "#ffd166")):
        canvas.shape(colour, (1230 - reach, 808), (1230, 808 - 2.4 * reach), (1230 + reach, 808))
    return canvas.image


def lighthouse() -> Image:
    canvas = _sea("#4a6fa5", "#a9c4de", "#f6e3c8")
    canvas.shape("#fff6c870", (1130, 175), (0, 30), (0, 300))
    canvas.shape("#4d4a52", (640, HEIGHT), (800, 700), (900, 600), (WIDTH, 570), (WIDTH, HEIGHT))
    canvas.shape("#5f9455", (860, 640), (920, 570), (1300, 530), (WIDTH, 545), (WIDTH, 640))
    for band in range(5):
        top, half = 220 + 72 * band, 48 + 6 * band
        foot = (1136 + half, top + 72), (1124 - half, top + 72)
        colour = "#d8363f" if band % 2 else "#fffaf0"
        canvas.shape(colour, (1130 - half, top), (1130 + half, top), *foot)
    canvas.box((1095, 145, 1165, 210), "#ffe9a0")
    canvas.box((1064, 205, 1196, 222), "#2c3342")
    canvas.shape("#d8363f", (1078, 147), (1130, 95), (1182, 147))
    canvas.box((1260, 495, 1430, 580), "#fffaf0")
    canvas.shape("#8a3b32", (1245, 497), (1280, 445), (1410, 445), (1445, 497))
    return canvas.image


def boats() -> Image:
    canvas = _sea("#2b86dd", "#8fd0f4", "#eaf7ff")
    for x, y, size, colour in ((1280, 580, 70, "#f7c22e"), (330, 620, 110, "#ec6d4b")):
        _boat(canvas, x, y, size, colour)
    _boat(canvas, 820, 740, 210, "#d8363f")
    return canvas.image


def _boat(canvas: Canvas, x: float, y: float, size: float, colour: str) -> None:
    for paint, outline in (
        ("#fffaf0", ((0.02, -2.5), (0.02, -0.15), (1, -0.15))),
        (colour, ((-0.06, -2.2), (-0.06, -0.15), (-0.95, -0.15))),
        ("#3b302b", ((-0.04, -2.6), (0, -2.6), (0, 0), (-0.04, 0))),
        ("#1d2b4a", ((-1.15, -0.05), (1.1, -0.05), (0.85, 0.3), (-0.75, 0.3))),
    ):
        canvas.shape(paint, *((x + dx * size, y + dy * size) for dx, dy in outline))


def beach() -> Image:
    canvas = _sea("#58b5e8", "#c4ebf7", "#fff4dc")
    canvas.disc(500, 1000, 1330, "#ffffff", squash=0.27)
    canvas.disc(480, 1010, 1300, "#f1d9a3", squash=0.27)
    for x, y, colour in ((430, 800, "#d8363f"), (1000, 850, "#2a8c9c")):
        canvas.glow(x + 30, y, 240, "#00000070", squash=0.16)
        canvas.shape(colour, (x, y - 10), (x + 170, y - 10), (x + 220, y + 30), (x + 30, y + 30))
        canvas.box((x - 5, y - 300, x + 5, y), "#5b4032")
        for reach, paint in ((190, colour), (120, "#fffaf0"), (45, colour)):
            canvas.pen.pieslice((x - reach, y - 370, x + reach, y - 150), 180, 360, paint)
    return canvas.image


def _sea(*sky: str) -> Canvas:
    canvas = Canvas(*sky, sky[-1])
    for x, y, size in ((260, 170, 50), (720, 90, 30), (1400, 250, 40)):
        canvas.cloud(x, y, size, "#ffffff")
    canvas.ridge(520, 14, "#8fa9bd", peaks=2)
    canvas.reflect(540, "#12689cc8")
    return canvas
