import socket

import av
import cv2
import numpy as np
import pytest

from adpipe.encoders import ocr
from adpipe.errors import InputError
from adpipe.media.chunks import DecodeRequest, ShotChunk
from adpipe.media.decode import decode
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.store.feature_rows import unit
from tests.ocr_models import build_ocr_models

LETTERS = "abcdefghijklmnopqrstuvwxyz0123456789"


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """Real OCR weights, and a BERT of random weights that is small enough to build here."""
    pytest.importorskip("paddleocr", reason="needs the extra [ocr]")
    from transformers import BertConfig, BertModel, BertTokenizer

    bert = tmp_path_factory.mktemp("bert")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, *(f"##{c}" for c in LETTERS)]
    BertTokenizer(vocab={token: i for i, token in enumerate(tokens)}).save_pretrained(bert)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = BertConfig(vocab_size=len(tokens), max_position_embeddings=16, **sizes)
    BertModel(config).save_pretrained(bert)
    models = build_ocr_models(tmp_path_factory.mktemp("ocr"))
    return Settings(text_model=str(bert), ocr_models=str(models))


@pytest.fixture(scope="module")
def read_video(settings):
    """Fails the test if loading or reading so much as looks up a host."""
    feature = ocr.feature(settings)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(socket, "getaddrinfo", lambda host, *_, **__: pytest.fail(f"asked {host}"))
        encode = feature.load(Device(threads=2))

        def read(path):
            with path.open("rb") as file:
                chunks = decode(file.fileno(), DecodeRequest(feature.needs), lambda: None)
                return encode([chunk for chunk in chunks if isinstance(chunk, ShotChunk)])[0]

        yield read


def card(text, shade):
    picture = np.full((180, 480, 3), shade, np.uint8)
    return cv2.putText(
        picture, text, (20, 100), cv2.FONT_HERSHEY_DUPLEX, 1.2, (255 - shade,) * 3, 2
    )


def write_cards(path, cards):
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", rate=12, width=480, height=180)
        for picture in cards:
            for _ in range(12):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


def test_each_shot_has_its_text_and_a_vector(read_video, tmp_path):
    cards = [
        card("SUMMER SALE", 255),
        card("", 0),
        card("ORDER NOW", 240),
        card("ORDER TODAY", 240),
    ]
    rows = read_video(write_cards(tmp_path / "cards.mp4", cards))
    assert list(rows.text) == ["SUMMER SALE", "", "ORDER NOW\nORDER TODAY"]
    assert (rows.values.shape, rows.values.dtype) == ((3, 8), np.float16)
    assert rows.values.any(axis=1).tolist() == [True, False, True]
    assert not np.allclose(rows.values[0], rows.values[2])


@pytest.mark.parametrize(
    ("name", "line"), [("zh-02", "这段笑喷了"), ("zh-05", "你们帮我看看守约在哪")]
)
def test_reads_chinese_from_real_videos(read_video, shared_data, name, line):
    rows = read_video(shared_data / f"ads-zh/{name}.mp4")
    assert line in rows.text[np.searchsorted(rows.end_s, 4.0)]


def test_the_default_text_model_knows_one_meaning_in_any_language():
    embed = ocr._load_text_model(Settings().text_model, Device())
    offers = ["Free delivery", "Livraison gratuite", "Бесплатная доставка", "免费送货"]
    ours, *same, other = unit(np.stack([*map(embed, [*offers, "Breaking news"])]).astype("f4"))
    assert min(same @ ours) > 0.5 > other @ ours


def test_an_unchanged_frame_is_read_once_but_one_new_character_counts():
    noise = np.random.default_rng(0).integers(0, 12, (180, 480, 3), np.uint8)
    frames = np.stack([card("ONLY 5", 0), card("ONLY 5", 0) | noise, card("ONLY 6", 0)])
    answers = iter([["logo", "five"], ["logo", "six"]])
    assert ocr.shot_text(frames, lambda frame: next(answers)) == "logo\nfive\nsix"


def test_without_the_extra_prepare_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(ocr, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install '\.\[ocr\]'"):
        ocr.feature(Settings()).prepare(Device())


def test_a_wrong_models_folder_is_named(settings, tmp_path):
    with pytest.raises(InputError, match=r"det/inference\.onnx: missing"):
        ocr.feature(Settings(ocr_models=str(tmp_path))).prepare(Device())
