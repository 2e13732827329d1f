"""Times for Whisper's tokens, from where its attention lay as it wrote each."""

import unicodedata
from collections.abc import Sequence

import numpy as np
from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from adpipe.encoders.speech.checkpoint import FRAMES, WINDOW_S
from adpipe.media.captions.cues import Cue

_FRAME_S = WINDOW_S / FRAMES
_SPREAD_FRAMES = 7
_LEAD_S, _TAIL_S = 0.1, 0.3  # attention rests on a token's first sounds
_PAUSE_S = 0.5


def token_times(looks: Sequence[np.ndarray], duration_s: float) -> np.ndarray:
    """The frame of each token, in seconds: the path of most attention that never goes back."""
    frames = max(1, round(duration_s / _FRAME_S))
    attention = np.array(looks)[:, :frames]
    # Some frames draw attention whatever is being written.
    attention = attention / (attention.sum(axis=0) + 0.1)
    kernel = np.hanning(_SPREAD_FRAMES + 2)[1:-1]
    totals, best_before = [], np.zeros(attention.shape[1])
    for row in attention:
        smooth = np.convolve(row, kernel)[_SPREAD_FRAMES // 2 :][: len(row)]
        totals.append(best_before + np.log(smooth + 1e-3))
        best_before = np.maximum.accumulate(totals[-1])
    path, frame = [], frames
    for total in reversed(totals):
        frame = int(total[: frame + 1].argmax())
        path.append(frame)
    return np.array(path[::-1]) * _FRAME_S


def word_cues(tokenizer: Tokenizer, tokens: Sequence[int], times_s: np.ndarray) -> list[Cue]:
    """A cue a word. In a script without spaces, a cue runs from one pause to the next."""
    cues: list[Cue] = []
    stream = DecodeStream(skip_special_tokens=True)
    for token, time_s in zip(tokens, times_s.tolist(), strict=True):
        piece = stream.step(tokenizer, token)  # None in the middle of a character
        if not piece:
            continue
        caseless = unicodedata.category(piece[0]) == "Lo"
        if not cues or piece[0].isspace() or (caseless and time_s - cues[-1][1] > _PAUSE_S):
            cues.append((time_s - _LEAD_S, time_s + _TAIL_S, piece))
        else:
            start_s, end_s, text = cues[-1]
            # Punctuation is not spoken, and its attention may lie across a long pause.
            spoken = any(map(str.isalnum, piece))
            cues[-1] = start_s, time_s + _TAIL_S if spoken else end_s, text + piece
    return [cue for cue in cues if any(map(str.isalnum, cue[2]))]
