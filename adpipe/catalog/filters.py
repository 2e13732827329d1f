"""--include and --exclude."""

import fnmatch
import re
from collections.abc import Sequence


class PathFilter:
    """A pattern matches a whole path, its file name, or a folder in it, in any letter case."""

    def __init__(self, include: Sequence[str], exclude: Sequence[str]) -> None:
        self._include = _any_of(include)
        self._exclude = _any_of(exclude)

    def excludes(self, path: str) -> bool:
        return bool(self._exclude and self._exclude.match(f"/{path}"))

    def keeps(self, *names: str) -> bool:
        """`names` are one video's: its path, and a manifest's id for it."""
        included = not self._include or any(self._include.match(f"/{name}") for name in names)
        return included and not any(map(self.excludes, names))


def _any_of(patterns: Sequence[str]) -> re.Pattern[str] | None:
    cores = [pattern.removeprefix("./").replace("**/", "*").strip("/") for pattern in patterns]
    # "[" also stands for itself, since yt-dlp puts it in every name.
    cores += [core.replace("[", "[[]") for core in cores if "[" in core]
    globs = [glob for core in cores for glob in (f"*/{core}", f"*/{core}/*")]
    return re.compile("|".join(map(fnmatch.translate, globs)), re.IGNORECASE) if globs else None
