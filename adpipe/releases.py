"""What each release made in its own way, so that an upgrade can tell new work from old."""

__version__ = "0.2.0"
FIRST = "0.1.0"  # it wrote no version into the tables

# Newest first: the features and tasks whose results are not what the first release's were. Raise a
# number when better code gives other values of the same meaning, so that models go on working.
# What is made from a feature follows it. A released line never changes.
REVISIONS: dict[str, dict[str, int]] = {
    "0.2.0": {
        **dict.fromkeys(("probe", "colours", "frames", "transcript", "scenes", "sponsors"), 2),
        **dict.fromkeys(("siglip", "dino"), 2),
        "shots": 3,
    },
    FIRST: {},
}

# The first release had these in its features' definitions, though they are no part of a meaning.
# Keys go on holding them, and models that name them go on working.
FIRST_METHODS: dict[str, dict[str, object]] = {
    "shots": {"detector": "adaptive", "threshold": 3.5, "window": 3, "shortest_s": 0.6},
    "dino": {"alike": 8.0},
}

# Tables that the first release did not write: where they are absent, they have no rows.
LATER_TABLES = frozenset({"promotions", "brands", "repeats"})

# The ids of the starter models that earlier releases shipped.
EARLIER_STARTERS = frozenset({"scenes-6e851a17c4ea", "sponsors-84a1c3ab184d"})
