"""Trains the shot detector's network, on shots that it edits together itself.

    python -m benchmarks.train_transitions DATA [--work DIR]

DATA holds ads/ and programmes/. It learns from two ads in three: `shot_accuracy` has the rest.
blends.csv marks those videos' own gradual transitions, model-labelled from contact sheets.
"""

import argparse
import csv
import tempfile
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
import safetensors.numpy
import torch
from torch import nn

from adpipe.media.transitions import DILATIONS, GLANCE_SIZE, WEIGHTS_FILE, Stepper, find_cues
from benchmarks.shot_accuracy import TRANSITIONS, glances, split_ads, unbroken_runs

EDITS, STEPS, WIDTH, EPOCHS = 5000, 160, 48, 28
CUT, BLEND, UNSURE = 1, 2, 3


def own_labels(path, pictures):
    """Each frame's label in the video as it is."""
    labels = np.zeros(len(pictures), int)
    labels[[first for first, _ in unbroken_runs(pictures)]] = UNSURE
    with Path(__file__).with_name("blends.csv").open() as file:
        for row in csv.DictReader(file):
            if row["video"] == path.stem:
                first, last = int(row["first_frame"]), int(row["last_frame"])
                labels[max(first - 3, 0) : last + 4] = UNSURE
                labels[first + 4 : last - 3] = BLEND if row["kind"] == "transition" else UNSURE
    return labels


class Editor:
    """Joins shots by cuts and transitions, and adds to them what is neither."""

    def __init__(self, paths, work, seed):
        self.rng = np.random.default_rng(seed)
        self.originals, self.videos = [], []
        for path in paths:
            pictures = glances(path, work)
            labels = own_labels(path, pictures)
            runs = np.flatnonzero(np.diff(labels == 0, prepend=False, append=False)).reshape(-1, 2)
            copies = round((len(pictures) / 800) ** 0.5)
            self.originals += [(pictures, labels)] * copies
            self.videos += [[pictures[a:b] for a, b in runs if b - a >= 8]] * copies

        self.videos += [[self.drawn(kind % 3) for _ in range(100)] for kind in range(6)]

    def drawn(self, kind):
        """A still card, as footage has too few: one colour, a few, or lettering on one."""
        rng, spread = self.rng, self.pick([40, 110, 255])
        colours = rng.integers(0, spread, (3, 4, 3) if kind == 1 else (1, 1, 3))
        colours = colours + rng.integers(256 - spread) if self.chance(0.7) else colours % 2 * 255
        card = cv2.resize(colours.astype(np.uint8), GLANCE_SIZE, interpolation=cv2.INTER_CUBIC)
        for _ in range(rng.integers(1, 4) if kind == 2 else 0):
            place, ink = rng.integers(5, 50, 2), rng.integers(256, size=3).tolist()
            cv2.putText(card, str(rng.integers(10**6)), place, 0, rng.uniform(0.3, 0.8), ink)
        return np.array([card, card])

    def chance(self, share):
        return self.rng.random() < share

    def pick(self, items):
        return items[self.rng.integers(len(items))]

    def edit(self):
        """Cues (STEPS, cues) and targets (STEPS, 2)."""
        rng, fps = self.rng, self.pick([24, 25, 30, 30])
        if self.chance(0.28):
            return self.seen(*self.unedited(fps), fps)
        video, is_mixed, pace_s = self.pick(self.videos), self.chance(0.4), self.pick([0.5, 1.5, 4])
        frames, labels, tail, overlap = [], [], [], 0
        while len(frames) < (STEPS / 12 + 0.5) * fps:
            next_overlap = 0 if self.chance(0.45) else round(0.08 * 28 ** rng.random() * fps)
            clear = round((0.2 + rng.exponential(pace_s)) * fps)
            count = overlap + clear + next_overlap
            shot = self.shot(self.pick(self.videos) if is_mixed else video, count)
            while frames and not differ([frames[-1], *tail], shot[: overlap + 1]):
                shot = self.shot(self.pick(self.videos), count)
            frames += self.transition(tail, shot[:overlap]) if overlap else []
            labels += [BLEND] * (len(frames) - len(labels))
            if frames and not overlap and self.chance(0.15):  # as a change of frame rate leaves
                share = rng.uniform(0.1, 0.45)
                shot[0] = cv2.addWeighted(frames[-1], share, shot[0], 1 - share, 0)
            labels += [CUT if frames and not overlap else 0] + [0] * (clear - 1)
            frames += self.disturbed(shot[overlap : overlap + clear])
            tail, overlap = shot[overlap + clear :], next_overlap
        return self.seen(self.graded(self.flashed(frames)), np.array(labels), fps)

    def unedited(self, fps):
        pictures, labels = self.pick(self.originals)
        speed, count = self.pick([1, 1, 2, 3]), round((STEPS / 12 + 0.5) * fps)
        numbers = there_and_back(np.arange(count) * speed, len(pictures), self.rng)
        frames = self.moved(list(pictures[numbers]))
        nearby = np.maximum.reduce([np.roll(labels, k) for k in range(1 - speed, speed)])
        # Played backwards, a cut comes a frame later.
        nearby[np.roll(nearby, -1) == UNSURE] = UNSURE
        return self.graded(self.flashed(frames)), nearby[numbers]

    def shot(self, shots, count):
        """Played forwards and back for as long as is needed, at any speed."""
        rng, lengths = self.rng, np.array([min(len(shot), 2 * count) for shot in shots]) ** 2
        source = shots[rng.choice(len(shots), p=lengths / lengths.sum())]
        speed = self.pick([0, 0.5, 1, 1, 1, 1, 1, 1, 2, 2, 3])
        held = self.pick([1] * 12 + [2, 2, 3, 6]) if speed < 2 else 1
        times = np.arange(count) // held * held * speed
        if count > 30 and self.chance(0.3):
            times = times + self.burst(count) * min(len(source) / 2, rng.uniform(20, 90))
        numbers = times.astype(int)
        return self.moved(list(source[there_and_back(numbers, len(source), rng)]))

    def moved(self, frames):
        """By a moving camera, or behind something that passes."""
        rng, count = self.rng, len(frames)
        if self.chance(0.15):
            thing, mask = self.pick(self.pick(self.pick(self.videos))), np.zeros((54, 96), np.uint8)
            cv2.ellipse(
                mask, (48, rng.integers(15, 50)), rng.integers([5, 15], [24, 45]), 0, 0, 360, 1, -1
            )
            speed, passing = rng.uniform(1.5, 7) * self.pick([-1, 1]), rng.integers(count)
            for number in range(count):
                if abs(x := (number - passing) * speed) < 72:
                    move = np.array([[1, 0, x], [0, 1, 0]])
                    moved = (cv2.warpAffine(a, move, GLANCE_SIZE, None, 0) for a in (thing, mask))
                    frames[number] = cv2.copyTo(*moved, frames[number].copy())
        if self.chance(0.33):
            force, smooth = rng.uniform(0.2, 3.5), rng.uniform(1, 10)
            pushes = cv2.GaussianBlur(rng.normal(size=(count, 3)), (1, 0), 0, sigmaY=smooth)
            shaken = np.cumsum(pushes, axis=0) * force * smooth**0.5
            drifting = np.arange(count)[:, None] * rng.normal(0, 0.15, 3)
            swung = self.burst(count)[:, None] * rng.normal(0, 30, 3)
            path = self.pick([shaken, drifting, swung])
            sampling = self.pick([cv2.INTER_NEAREST, cv2.INTER_LINEAR])
            for number, (x, y, zoom) in enumerate(path):
                move = cv2.getRotationMatrix2D((48, 27), 0, 1 + abs(zoom) / 80)
                move[:, 2] += x, y / 2
                frames[number] = cv2.warpAffine(
                    frames[number], move, GLANCE_SIZE, None, sampling, cv2.BORDER_REFLECT
                )
        return frames

    def flashed(self, frames):
        rng = self.rng
        for start in rng.integers(4, len(frames) - 8, self.pick([0, 0, 0, 1, 2, 4, 12])):
            gain, lift = rng.uniform(1, 2.5), self.pick([0, 0, 30, 60, 120, 180, 255])
            fading = self.pick([1, 1, 0.6])
            for age in range(self.pick([1, 1, 1, 2, 2, 3, 4, 5])):
                power = fading**age
                frames[start + age] = lit(frames[start + age], gain**power, lift * power)
        return frames

    def disturbed(self, frames):
        """Changes of light, and captions that appear."""
        rng, count = self.rng, len(frames)
        if count < 16:
            return frames
        if self.chance(0.12):
            gains = rng.uniform(0.55, 1.6) ** self.ramp(count)
            frames = [lit(frame, gain, 0) for frame, gain in zip(frames, gains, strict=True)]
        elif self.chance(0.2):
            x, y, width, height = rng.integers([0, 0, 15, 4], [50, 45, 80, 17])
            box, colour = np.s_[y : y + height, x : x + width], rng.integers(256, size=3)
            for number, share in enumerate(self.ramp(count)):
                frames[number] = frames[number].copy()
                frames[number][box] = frames[number][box] * (1 - share) + colour * share
        return frames

    def burst(self, count):
        """From 0 to 1, smoothly, within a second or two."""
        since = np.arange(count) - self.rng.integers(count)
        return (1 + np.tanh(since / self.rng.uniform(6, 16))) / 2

    def ramp(self, count):
        """From 0 to 1 and back again."""
        rise, fall = np.sort(self.rng.integers(2, count - 1, 2))
        times, slope = np.arange(count), self.pick([1, 0.3, 0.1])
        return (np.minimum(times - rise, fall - times) * slope).clip(0, 1)

    def transition(self, old, new):
        shares = (np.arange(len(old)) + 1) / (len(old) + 1)
        if self.chance(0.3):
            shares = shares**2 * (3 - 2 * shares)
        if self.chance(0.5):
            pairs = zip(old, new, shares, strict=True)
            return [cv2.addWeighted(a, 1 - share, b, share, 0) for a, b, share in pairs]
        if self.chance(0.25):
            level, middle = self.pick([0, 0, 255]), self.pick([0.02, 0.3, 0.5, 0.5, 0.7, 0.98])
            shown = np.maximum(1 - shares / middle, (shares - middle) / (1 - middle))
            sides = [a if s < middle else b for a, b, s in zip(old, new, shares, strict=True)]
            frames = [lit(f, s, level * (1 - s)) for f, s in zip(sides, shown, strict=True)]
            pause, at = self.pick([0, 0, 0, 3, 8, 20]), int((shares < middle).sum())
            return frames[:at] + [np.full_like(old[0], level)] * pause + frames[at:]
        return xfade(old, new, self.pick(TRANSITIONS))

    def graded(self, frames):
        """The whole edit dim, grey, or inside a frame that stays."""
        if self.chance(0.25):
            colour, gain = self.pick([0, 0.4, 1]), self.rng.uniform(0.25, 1)
            mix = (np.eye(3) * colour + (1 - colour) / 3) * gain
            frames = [cv2.transform(frame, mix) for frame in frames]
        if self.chance(0.18):
            x, y = self.rng.integers(0, [self.pick([1, 30]), 12])
            framed = np.repeat(self.pick(frames)[None] * self.pick([0, 1, 1]), len(frames), axis=0)
            inside = np.s_[:, y : 54 - y, x : 96 - x]
            framed[inside] = np.array(frames)[inside]
            return framed
        return frames

    def seen(self, frames, labels, fps):
        stepper, steps = Stepper(), []
        for number in range(0, len(frames), self.pick([1] * 12 + [2])):
            steps += stepper.push(number / fps, frames[number], None)
        steps = steps[:STEPS]
        numbers = np.array([round(step.start_s * fps) for step in steps])
        is_cut = np.diff(np.cumsum(labels == CUT)[numbers], prepend=0) > 0
        targets = np.column_stack([is_cut, labels[numbers] == BLEND]).astype(np.float32)
        # A cut between two moments of one still shot cannot be seen.
        targets[np.array([max(step.jumps, default=(0,))[0] < 3 for step in steps]), 0] = 0
        is_unsure = np.diff(np.cumsum(labels == UNSURE)[numbers], prepend=0) > 0
        targets[is_unsure] = np.nan
        return find_cues(steps).inputs, targets


def there_and_back(numbers, count, rng):
    last = count - 1
    return last - np.abs((numbers + rng.integers(2 * last)) % (2 * last) - last)


def differ(old, new):
    """Enough for a viewer to see the join. A cut needs less than a transition."""
    least = 16 if len(old) > 1 else 7
    return all(cv2.norm(old[n], new[n], cv2.NORM_L1) / old[n].size > least for n in (0, -1))


def lit(frame, gain, lift):
    return cv2.convertScaleAbs(frame, None, gain, lift)


def xfade(old, new, name):
    graph, tick, blends = av.filter.Graph(), Fraction(1, 25), []
    graph.threads = 1
    form = "video_size={}x{}:pix_fmt=gbrp:time_base=1/25:frame_rate=25".format(*GLANCE_SIZE)
    sources = [graph.add("buffer", form) for _ in range(2)]
    mixer = graph.add("xfade", f"transition={name}:duration={(len(old) + 1) / 25}:offset=0")
    for number, source in enumerate(sources):
        source.link_to(mixer, 0, number)
    mixer.link_to(sink := graph.add("buffersink"))
    graph.configure()
    for source, frames in zip(sources, (old, new), strict=True):
        for number, picture in enumerate([frames[0], *frames, frames[-1]]):
            frame = av.VideoFrame.from_ndarray(picture, "gbrp")
            frame.pts, frame.time_base = number, tick
            source.push(frame)
    for _ in range(len(old) + 1):
        blends.append(np.ascontiguousarray(sink.pull().to_ndarray()))
    return blends[1:]


class Network(nn.ModuleDict):
    """cues (edits, steps, cues) -> logits (edits, steps, 2), as `transition_chances` runs it."""

    def __init__(self, cues):
        layers = {
            str(number): nn.Conv1d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation)
            for number, dilation in enumerate(DILATIONS)
        }
        super().__init__({"in": nn.Conv1d(cues, WIDTH, 1), "out": nn.Conv1d(WIDTH, 2, 1), **layers})

    def forward(self, cues):
        hidden = self["in"](cues.transpose(1, 2)).relu()
        for number in range(len(DILATIONS)):
            hidden = hidden + self[str(number)](hidden).relu()
        return self["out"](hidden).transpose(1, 2)


def fit(cues, targets):
    torch.manual_seed(0)
    network, batches = Network(cues.shape[2]), len(cues) // 16
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.1)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 6e-3, EPOCHS * batches, pct_start=0.1)
    for epoch in range(EPOCHS):
        total = 0.0
        for batch in torch.randperm(len(cues))[: 16 * batches].view(batches, -1):
            losses = nn.functional.binary_cross_entropy_with_logits(
                network(cues[batch]), targets[batch].nan_to_num(), reduction="none"
            )
            loss = (losses * targets[batch].isfinite() * torch.tensor([4, 1])).mean()
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
            total += loss.item() / batches
        print(f"epoch {epoch + 1}: loss {total:.4f}", flush=True)
    return {name: values.half().numpy() for name, values in network.state_dict().items()}


def main(data, work):
    paths = [*split_ads(data)[0], *sorted(Path(data, "programmes/videos").iterdir())]
    editor = Editor(paths, work, seed=0)
    edits = zip(*(editor.edit() for _ in range(EDITS)), strict=True)
    safetensors.numpy.save_file(
        fit(*(torch.tensor(np.array(rows)) for rows in edits)), WEIGHTS_FILE
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = parser.parse_args()
        main(arguments.data, arguments.work or Path(scratch))
