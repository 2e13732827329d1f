"""Trains the shot detector's network, on shots that it edits together itself.

    python -m benchmarks.train_transitions DATA [--work DIR]

DATA holds ads/ and programmes/. It learns from two ads in three: `shot_accuracy` has the rest.
shot_marks.csv has those videos' own transitions, model-labelled from contact strips.
"""

import argparse
import tempfile
from pathlib import Path

import cv2
import numpy as np
import safetensors.numpy
import torch
from torch import nn

from adpipe.media.cues import GLANCE_SIZE, Stepper, find_cues
from adpipe.media.transitions import DILATIONS, WEIGHTS_FILE
from benchmarks.shot_accuracy import TRANSITIONS, marks_of, pictures_of, split_ads, xfade

EDITS, STEPS, WIDTH, EPOCHS = 9000, 160, 64, 22
CUT, BLEND, MIDDLE, UNSURE = 1, 2, 3, 4


def gradual_labels(count):
    is_middle = np.abs(np.arange(count) - (count - 1) / 2) <= max(count / 4, 1.5)
    return np.where(is_middle, MIDDLE, BLEND).tolist()


def own_labels(path, pictures):
    """Each frame's label in the video as it is."""
    labels = np.zeros(len(pictures), int)
    for first, last, kind in marks_of(path):
        if kind != "cut":
            labels[max(first - 3, 0) : last + 4] = UNSURE
        if kind == "gradual":
            frames = pictures[max(first - 2, 0) : last + 3].astype(int)
            jumps = np.abs(np.diff(frames, axis=0)).mean(axis=(1, 2, 3))
            if jumps.max() < 3 * np.median(jumps) + 8:  # or it is a fade that ends in a cut
                third = (last - first) // 3
                labels[first + third : last + 1 - third] = MIDDLE
    labels[[first for first, _, kind in marks_of(path) if kind == "cut"]] = CUT
    return labels


class Editor:
    """Joins shots by cuts and transitions, and adds to them what is neither."""

    def __init__(self, paths, work, seed):
        self.rng = np.random.default_rng(seed)
        self.originals, self.videos = [], []
        for path in paths:
            pictures = pictures_of(path, GLANCE_SIZE, "POINT", work)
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
        """Cues (STEPS, cues) and targets (STEPS, 3)."""
        rng, fps = self.rng, self.pick([24, 25, 30, 30] * 3 + [50])
        if self.chance(0.33):
            return self.seen(*self.unedited(fps), fps)
        video, is_mixed = self.pick(self.videos), self.chance(0.4)
        pace_s, cuts = self.pick([0.15, 0.5, 1, 2, 4]), self.pick([0.15, 0.5, 0.9])
        frames, labels, tail, overlap = [], [], [], 0
        while len(frames) < (STEPS / 12 + 0.5) * fps:
            length_s = np.clip(rng.lognormal(self.pick([-1.5, -0.4, -0.4, -0.4]), 0.75), 0.1, 3)
            next_overlap = 0 if self.chance(cuts) else round(length_s * fps)
            least = 1 if min(overlap, next_overlap) > 10 else 5 if overlap or next_overlap else 3
            clear = least + round(rng.exponential(pace_s) * fps)
            count = overlap + clear + next_overlap
            shot = self.shot(self.pick(self.videos) if is_mixed else video, count)
            while frames and not differ([frames[-1], *tail], shot[: overlap + 1]):
                shot = self.shot(self.pick(self.videos), count)
            if overlap:
                blends, marks = self.transition(tail, shot[:overlap])
                frames, labels = frames + blends, labels + marks
            elif frames and self.chance(0.15):  # as a change of frame rate leaves
                share = rng.uniform(0.1, 0.5)
                if self.chance(0.5):
                    frames[-1] = cv2.addWeighted(shot[0], share, frames[-1], 1 - share, 0)
                    share = 0
                shot[0] = cv2.addWeighted(frames[-1], share, shot[0], 1 - share, 0)
            labels += [CUT if frames and not overlap else 0] + [0] * (clear - 1)
            frames += shot[overlap : overlap + clear]
            tail, overlap = shot[overlap + clear :], next_overlap
        return self.seen(self.graded(self.flashed(frames)), np.array(labels), fps)

    def unedited(self, fps):
        pictures, labels = self.pick(self.originals)
        speed, count = self.pick([0.8, 1, 1, 1, 2, 3]), round((STEPS / 12 + 0.5) * fps)
        numbers = there_and_back((np.arange(count) * speed).astype(int), len(pictures), self.rng)
        shown = np.where(labels == CUT, 0, labels)[numbers]
        for kind in (UNSURE, CUT):
            shown[1:][np.diff(np.cumsum(labels == kind)[numbers]) != 0] = kind
        frames = list(pictures[numbers])
        return self.graded(self.flashed(self.moved(frames)) if self.chance(0.6) else frames), shown

    def shot(self, shots, count):
        """Played forwards and back for as long as is needed, at any speed."""
        rng, lengths = self.rng, np.array([min(len(shot), 2 * count) for shot in shots]) ** 1.5
        source = shots[rng.choice(len(shots), p=lengths / lengths.sum())]
        speed = self.pick([0, 0.5, 0.8, 1, 1, 1, 1, 1, 1, 2, 2, 3])
        held = self.pick([1] * 12 + [2, 2, 3, 6]) if speed < 2 else 1
        times = np.arange(count) // held * held * speed
        if count > 30 and self.chance(0.3):
            times = times + self.burst(count) * min(len(source) / 2, rng.uniform(20, 90))
        frames = list(source[there_and_back(times.astype(int), len(source), rng)])
        return self.disturbed(self.moved(frames))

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
            zooming = self.burst(count)[:, None] * [0, 0, rng.uniform(30, 200)]
            path = self.pick([shaken, shaken, drifting, swung, swung, zooming])
            path = path[:: self.pick([1, -1])] + np.array([0, 0, self.pick([0, 0, 30])])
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
        for start in rng.integers(4, len(frames) - 8, self.pick([0, 0, 0, 0, 1, 2, 4, 12])):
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
        if self.chance(0.1):
            gains = rng.uniform(0.5, 1.7) ** self.ramp(count)
            return [lit(frame, gain, 0) for frame, gain in zip(frames, gains, strict=True)]
        if self.chance(0.75):
            return frames
        mask, colour = np.zeros((54, 96), np.uint8), rng.integers(256, size=3)
        x, y, width, height = rng.integers([0, 0, 15, 4], [50, 45, 80, 17]).tolist()
        match self.pick(["box", "title", "glow"]):
            case "box":
                mask[y : y + height, x : x + width] = 255
            case "title":
                cv2.putText(mask, str(rng.integers(10**6)), (x // 3, y + 9), 0, width / 90, 255, 2)
            case "glow":
                cv2.circle(mask, (x + 23, y), height * 2, int(rng.integers(100, 220)), -1)
                mask, colour = cv2.blur(mask, (25, 25)), colour // 3 + 170
        ink, cover = np.full_like(frames[0], colour), mask.astype(np.float32) / 255
        return [
            cv2.blendLinear(frame, ink, 1 - cover * share, cover * share) if share else frame
            for frame, share in zip(frames, self.ramp(count).tolist(), strict=True)
        ]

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
        """Its frames, and their labels."""
        shares = (np.arange(len(old)) + 1) / (len(old) + 1)
        if self.chance(0.3):
            shares = shares**2 * (3 - 2 * shares)
        if self.chance(0.5):
            # Film and some editors mix light, not code values, so the middle is brighter.
            glows = 1 + self.pick([0, 0, 0, 0, 0.6, 1.5]) * shares * (1 - shares)
            weights = zip(old, glows * (1 - shares), new, glows * shares, strict=True)
            return [cv2.addWeighted(*mix, 0) for mix in weights], gradual_labels(len(old))
        if self.chance(0.35):
            return self.fade(old, new, shares)
        return xfade(old, new, self.pick(TRANSITIONS)), gradual_labels(len(old))

    def fade(self, old, new, shares):
        """Through black or white. If one side is a cut, that is the boundary."""
        level, turn = self.pick([0, 0, 0, 8, 255]), self.pick([0.001, 0.3, 0.5, 0.5, 0.7, 0.999])
        shown = np.maximum(1 - shares / turn, (shares - turn) / (1 - turn))
        shown **= self.pick([0.6, 1, 1, 2])
        at, pause = int((shares < turn).sum()), self.pick([0, 0, 1, 1, 3, 8, 20])
        frames = [
            lit(f, s, level * (1 - s)) for f, s in zip(old[:at] + new[at:], shown, strict=True)
        ]
        frames[at:at] = [np.full_like(old[0], level)] * pause
        if at == 0:
            return frames, [CUT] + [BLEND] * (len(frames) - 1)
        if at == len(old):
            return [*frames, new[-1]], [BLEND] * len(frames) + [CUT]
        return frames, gradual_labels(len(frames))

    def graded(self, frames):
        """The whole edit dim, grey, soft, worn like old film, or inside a frame that stays."""
        if self.chance(0.25):
            colour, gain = self.pick([0, 0.4, 1]), self.rng.uniform(0.25, 1)
            mix = (np.eye(3) * colour + (1 - colour) / 3) * gain
            mix *= self.rng.uniform(0.75, 1.1, (3, 1))
            frames = [cv2.transform(frame, mix) for frame in frames]
        if self.chance(0.1):
            frames = [cv2.GaussianBlur(frame, (3, 3), 0) for frame in frames]
        if self.chance(0.08):
            grains = self.rng.integers(0, self.pick([4, 12, 24]), (20, 54, 96, 1), np.uint8)
            grains, flicker = grains.repeat(3, axis=3), self.rng.uniform(0.01, 0.1)
            frames = [
                cv2.addWeighted(frame, self.rng.normal(0.9, flicker), self.pick(grains), 1, 0)
                for frame in frames
            ]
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
        is_cut, is_unsure, has_middle = (
            np.diff(np.cumsum(labels == kind)[numbers], prepend=0) > 0
            for kind in (CUT, UNSURE, MIDDLE)
        )
        # A cut between two moments of one still shot cannot be seen.
        is_cut &= np.array([step.jump.size >= 3 for step in steps])
        is_blend, is_middle = np.isin(labels[numbers], [BLEND, MIDDLE]), labels[numbers] == MIDDLE
        is_middle |= has_middle & ~np.roll(is_middle, 1)  # it fell between two steps
        targets = np.column_stack([is_cut, is_blend, is_middle]).astype(np.float32)
        targets[is_unsure | (labels[numbers] == UNSURE)] = np.nan
        return find_cues(steps, slice(None)), targets


def there_and_back(numbers, count, rng):
    last = count - 1
    return last - np.abs((numbers + rng.integers(2 * last)) % (2 * last) - last)


def differ(old, new):
    """Enough for a viewer to see the join. A cut needs less than a transition."""
    least = 13 if len(old) > 1 else 7
    return all(cv2.norm(old[n], new[n], cv2.NORM_L1) / old[n].size > least for n in (0, -1))


def lit(frame, gain, lift):
    return cv2.convertScaleAbs(frame, None, gain, lift)


class Network(nn.ModuleDict):
    """cues (edits, steps, cues) -> logits (edits, steps, 3), as `media/transitions.py` runs it."""

    def __init__(self, cues):
        layers = {
            str(number): nn.Conv1d(WIDTH, WIDTH, 3, padding=dilation, dilation=dilation)
            for number, dilation in enumerate(DILATIONS)
        }
        super().__init__({"in": nn.Conv1d(cues, WIDTH, 1), "out": nn.Conv1d(WIDTH, 3, 1), **layers})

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
            loss = (losses * targets[batch].isfinite() * torch.tensor([4, 0.5, 1])).mean()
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
