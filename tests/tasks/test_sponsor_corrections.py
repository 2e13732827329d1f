from dataclasses import asdict

from adpipe.inputs.video_truth import VideoTruth
from adpipe.metrics.promotions import Ad
from adpipe.settings import Settings
from adpipe.tasks.sponsors.corrections import SponsorCorrector
from adpipe.tasks.sponsors.rows import Promotion


def test_both_parts_of_a_commercial_are_commercials():
    found = Promotion(10, 40, "sponsor", "commercial", evidence=["picture"])
    line = {"start_s": 0, "end_s": 100, "text": "word " * 200}
    shown = {"promotions": [asdict(found)], "sponsors": [], "transcripts": [line]}
    truth = VideoTruth.of_ads([Ad(*span, "sponsor") for span in [(10, 16), (16, 40), (60, 90)]])
    rows = SponsorCorrector(Settings()).reviewed(truth, shown, 100)["promotions"]
    assert [(row["form"], row["evidence"]) for row in rows] == [
        ("commercial", ["picture"]),
        ("commercial", ["picture"]),
        ("read", []),
    ]
