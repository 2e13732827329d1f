"""Which transcripts the `text` feature can describe."""

from adpipe.store.feature_rows import FeatureRows

# The languages that the encoder was taught to read as it reads English.
_TAUGHT = """
ar bg ca cs da de el en es et fa fi fr gl gu he hi hr hu hy id it ja ka ko ku lt lv mk mn mr ms my
nb nl pl pt ro ru sk sl sq sr sv th tr uk ur vi zh
"""
# Their close kin, for which informal speech in one of them is easily taken.
_KIN = "an ary arz bs ext nn no pcm wuu yue"
LANGUAGES = frozenset(f"{_TAUGHT} {_KIN}".split())

SAMPLED_WORDS = 400
FEWEST_BYTES = 80  # less does not show its language


def is_readable(transcript: FeatureRows) -> bool:
    """False if the declared language, or the one that the words are in, is not among LANGUAGES."""
    import py3langid

    if (transcript.notes.get("language") or "en") not in LANGUAGES:
        return False
    sample = " ".join(transcript.text[:: len(transcript) // SAMPLED_WORDS + 1]).lower()
    return len(sample.encode()) < FEWEST_BYTES or py3langid.classify(sample)[0] in LANGUAGES
