"""Encodes pieces of several videos as one, with FFmpeg."""

import subprocess


def splice(pieces, video, size, fps, coding, audible=None, overlay=None):
    """Each piece is a file (None for black), where it starts, and its number of frames.

    `audible` has the files with sound; without it the video has none. `overlay` is a filter.
    """
    width, height = size
    fit = (
        f"scale=iw*sar:ih,scale={width}:{height}:force_original_aspect_ratio=decrease"
        f":force_divisible_by=2,pad={width}:{height}:-1:-1,setsar=1"
    )
    inputs, graph, has_sound = [], [], audible is not None
    for n, (file, start_s, frames) in enumerate(pieces):
        inputs += ["-ss", f"{start_s:.3f}"] if file else ["-f", "lavfi"]
        inputs += ["-threads", "1", "-t", f"{frames / fps + 1}", "-i", file or "color"]
        exact = f"tpad=stop={fps}:stop_mode=clone,trim=end_frame={frames},setpts=N/{fps}/TB"
        graph.append(f"[{n}:v]fps={fps},{exact},{fit}[v{n}]")
        if has_sound:
            sound = f"[{n}:a]aresample=32000,apad" if file in audible else "anullsrc=r=32000"
            graph.append(f"{sound},aformat=cl=mono,atrim=0:{frames / fps},asetpts=N/SR/TB[a{n}]")
    streams = "".join(f"[v{n}]" + f"[a{n}]" * has_sound for n in range(len(pieces)))
    joined = f"{streams}concat={len(pieces)}:a={has_sound:d}"
    graph.append(f"{joined},{overlay}" if overlay else joined)
    unfinished = video.with_name(f".{video.name}")
    output = [*["-an"] * (not has_sound), "-r", str(fps), "-pix_fmt", "yuv420p", *coding]
    command = ["ffmpeg", "-v", "error", "-y", *inputs, "-filter_complex", ";".join(graph), *output]
    subprocess.run([*command, unfinished], check=True)
    unfinished.rename(video)
