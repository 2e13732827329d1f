"""The demo's catalog: three drawn videos with their ads and captions, and a broken file.

The words are model-written, and the brands invented.
"""

from collections.abc import Iterator

from adpipe.demo import indoors, outdoors
from adpipe.demo.ads import BRUMALO, TARNWICK
from adpipe.demo.canvas import Canvas
from adpipe.demo.film import Part, Shot, Tune, captions, film
from adpipe.outputs.folder import File

BRANDS = b"Tarnwick, Tarn Wick\nBrumalo\n"
_WAVES, _STROLL = Tune((-3, 0, 4, 2), 1.5, 0.06), Tune((-5, -1, 2, 4, 2, -1), 0.75, 0.06)
_BLACK = Part(Tune((0,), 1, 0), [Shot(lambda: Canvas("black").image, 0.5)])

COAST = [
    Shot(
        outdoors.lighthouse,
        10.5,
        "This light has burned every night since 1871. For most of that time three keepers "
        "lived out here, and their food came by boat, whenever the sea allowed it.",
    ),
    Shot(
        outdoors.boats,
        13.5,
        "The keepers counted the herring boats out at dawn and back in at dusk, and in sixty "
        "years they never lost one. More on that after the break.",
        quiet_s=4,
    ),
    Shot(
        outdoors.beach,
        18,
        "Further south the cliffs give way to sand. The railway reached this shore in 1902, "
        "and within ten years a village of forty people had become a town. The fishermen "
        "sold their nets, and their children grew up beside a promenade.",
    ),
]
NIGHT = [
    Shot(
        outdoors.skyline,
        12,
        "It is three in the morning, and one window in ten is still lit. Nurses, bakers and "
        "harbour pilots are halfway through their day, while the rest of the city sleeps.",
    ),
    Shot(
        indoors.living_room,
        12,
        "By the time they get home the sun is up. Maria has worked nights for nine years, and "
        "she says that the hardest part is falling asleep while the street wakes.",
    ),
]
WEEKEND = [
    Shot(
        outdoors.street,
        18,
        "Hello everyone, and welcome back to the channel. I have wanted to leave the city for "
        "months, and this weekend I finally did. We start on my own street, where the bakery "
        "opens at six and the first bus to the hills goes at half past.",
    ),
    Shot(
        outdoors.balloons,
        17,
        "Two hours later the road climbs out of the fog, and the whole valley is full of "
        "balloons. They only fly when the air is still, so we were lucky. From here the trail "
        "runs nine miles to the lake, and most of it is uphill.",
    ),
    Shot(
        outdoors.camp,
        27,
        "But first, a quick word from today's sponsor, Tarnwick. Tarnwick makes steel bottles "
        "that keep your drinks cold for twenty-four hours and hot for twelve. They never leak, "
        "they come in three colours, and every one has a lifetime warranty and free shipping. "
        "Go to tarnwick.example or click the link in the description, and use the code LAKE at "
        "checkout to get twenty percent off your first order. Thanks again to Tarnwick for "
        "sponsoring this video.",
    ),
    Shot(
        outdoors.lake,
        33,
        "Now, back to the trail. We reached the water just before sunset, with sore feet and "
        "no food left. A glacier dug this lake about ten thousand years ago, and it is so deep "
        "that it never freezes. We sat on the shore until the light was gone. "
        "And then it was Sunday night, and I was home on the sofa again. My boots are still "
        "wet, and I lost a glove somewhere near the top. Next time I will take the northern "
        "path, which is longer but a good deal flatter.",
    ),
]
VIDEOS = {
    "the-coast.mp4": [
        Part(_WAVES, COAST[:2]),
        *(_BLACK, TARNWICK, _BLACK, BRUMALO, _BLACK),
        Part(_WAVES, COAST[2:]),
    ],
    "night-shift.mp4": [Part(_WAVES, NIGHT[:1]), _BLACK, BRUMALO, _BLACK, Part(_WAVES, NIGHT[1:])],
    "weekend-trip.mp4": [Part(_STROLL, WEEKEND)],
}


def catalog_files() -> Iterator[File]:
    for name, parts in VIDEOS.items():
        video = film(parts)
        yield name, video
        yield name.replace(".mp4", ".en.vtt"), captions(parts)
    yield "cut-off-upload.mp4", video[:2000]
