"""Small pieces of what the commands print."""

from collections.abc import Mapping


def stage_line(stage_seconds: Mapping[str, float]) -> str:
    stages = sorted(stage_seconds.items(), key=lambda item: -item[1])
    shown = [stage for stage in stages if stage[1] >= 0.05] or stages[:1]
    return ", ".join(f"{stage} {seconds:.1f}" for stage, seconds in shown)


def printable(text: str) -> str:
    """File names can hold line ends and a terminal's control codes."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)
