"""What running a Whisper model takes besides its weights: its sizes, tokens and input."""

import json

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from tokenizers import Tokenizer

from adpipe.encoders.mel import mel_filters
from adpipe.encoders.weights import pretrained
from adpipe.errors import InputError
from adpipe.media.records import SAMPLE_RATE

WINDOW_S = 30
FRAMES = 1500  # of the encoder's output, for one window
_FILES = ("config.json", "generation_config.json", "tokenizer.json", "model*.safetensors")
_FFT_SAMPLES, _HOP_SAMPLES = 400, 160
_HANN = np.hanning(_FFT_SAMPLES + 1)[:-1].astype(np.float32)


class Checkpoint:
    def __init__(self, model: str) -> None:
        self.model, self.folder = model, pretrained(model)
        for name in _FILES:
            if not any(self.folder.glob(name)):
                raise InputError(f"{model}: not a Whisper model for transformers: it has no {name}")
        config, generation = self._read("config.json"), self._read("generation_config.json")
        if config.get("model_type") != "whisper":
            raise InputError(f"{model}: a {config.get('model_type')} model, not Whisper")
        self.layers, self.heads = config["decoder_layers"], config["decoder_attention_heads"]
        self.width, self.bands = config["d_model"], config["num_mel_bins"]
        self._filters = mel_filters(_FFT_SAMPLES, self.bands)

        self.tokenizer = Tokenizer.from_file(str(self.folder / "tokenizer.json"))
        self.start, self.end = self._token("startoftranscript"), self._token("endoftext")
        self.transcribe, self.no_times = self._token("transcribe"), self._token("notimestamps")
        self.no_speech = self.no_times - 1  # its name differs between releases
        self.suppressed = [n for n in generation.get("suppress_tokens") or () if n < self.end]
        # Empty for the models that know English alone.
        self.languages = {n: tag[2:-2] for tag, n in generation.get("lang_to_id", {}).items()}

    def past_shape(self, windows: int, room: int) -> tuple[int, ...]:
        return 2 * self.layers, windows, self.heads, room, self.width // self.heads

    def log_mel(self, sound: np.ndarray) -> np.ndarray:
        """Whisper's input, (bands, 2 * FRAMES), for up to a window of sound."""
        whole = np.pad(sound, (0, WINDOW_S * SAMPLE_RATE - len(sound)))
        padded = np.pad(whole, _FFT_SAMPLES // 2, "reflect")
        steps = sliding_window_view(padded, _FFT_SAMPLES)[::_HOP_SAMPLES][:-1]
        power = np.abs(np.fft.rfft(steps * _HANN)) ** 2
        log_mel = np.log10(np.maximum(self._filters @ power.T, 1e-10))
        return (np.maximum(log_mel, log_mel.max() - 8) + 4) / 4

    def _token(self, name: str) -> int:
        token = self.tokenizer.token_to_id(f"<|{name}|>")
        if token is None:
            raise InputError(f"{self.model}: tokenizer.json lacks Whisper's token <|{name}|>")
        return token

    def _read(self, name: str) -> dict:
        try:
            return json.loads((self.folder / name).read_bytes())
        except ValueError as error:
            raise InputError(f"{self.model}: {name} is not JSON: {error}") from None
