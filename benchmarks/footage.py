"""The videos that the speed benchmarks time. FFmpeg makes each once, from those in DATA."""

import shutil
import subprocess
from pathlib import Path

import av


def fresh(path: Path) -> Path:
    shutil.rmtree(path, ignore_errors=True)
    return path


def made(path: Path, *arguments: object) -> Path:
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_stem("partial")
        subprocess.run(["ffmpeg", "-v", "error", "-y", *map(str, arguments), partial], check=True)
        partial.rename(path)
    return path


def ads_at_720p(data: Path) -> list[Path]:
    def height(path: Path) -> int:
        with av.open(str(path)) as container:
            return container.streams.video[0].height

    paths = [data / "ads" / line for line in (data / "ads/speed.txt").read_text().split()]
    return [path.resolve() for path in paths if height(path) == 720]


def clip(data: Path, work: Path, size: str = "1280x720") -> Path:
    source = ("-i", data / "ads/videos/tv-03.mp4", "-t", 6)
    return made(work / f"footage/clip-{size}.mp4", *source, "-s", size, "-preset", "veryfast")


def television(data: Path, work: Path) -> Path:
    return _enlarged(data, work, "tv-channel", "1280:720", "1500k")


def lesson(data: Path, work: Path) -> Path:
    return _enlarged(data, work, "whiteboard-lesson", "1920:1080", "3000k")


def looped(video: Path, times: int) -> Path:
    path = video.with_stem(f"{video.stem}-{times}")
    return made(path, "-stream_loop", times - 1, "-i", video, "-c", "copy")


def _enlarged(data: Path, work: Path, name: str, size: str, rate: str) -> Path:
    """The programmes are 270p. Grain makes the encoder spend a real stream's bits."""
    picture = ("-vf", f"scale={size},noise=alls=3:allf=t", "-preset", "veryfast", "-b:v", rate)
    source = data / f"programmes/videos/{name}.mp4"
    return made(work / f"footage/{name}.mp4", "-i", source, *picture, "-c:a", "copy")
