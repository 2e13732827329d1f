import threading
from dataclasses import replace

from adpipe.encoders import get_feature
from adpipe.inputs.catalogs import list_catalog
from adpipe.runtimes.network import Device
from adpipe.settings import Settings
from adpipe.stages import loading
from adpipe.stages.decode import Decode, DecoderPool
from adpipe.stages.encode import Encode
from adpipe.stages.records import Job, Stopwatch
from tests.videos import make_video

CPU = Device("cpu", 2)


def job_and_settings(tmp_path, shots):
    video = make_video(tmp_path / "a.mp4", [0.4] * shots, audio=False)
    settings = Settings.of(catalog=video, store=tmp_path / "store", features=("shots", "image"))
    settings.store.create()
    return Job(list_catalog(settings.catalog).entries[0]), settings


def test_a_long_video_whose_parts_share_a_batch_is_finished_once(tmp_path):
    job, settings = job_and_settings(tmp_path, shots=80)
    with DecoderPool() as pool:
        parcels = list(Decode(job, settings, pool))
    assert len(parcels) > 1
    (video,) = Encode(settings, CPU, side_by_side=True)(parcels).videos
    assert video.failure is None


def test_a_network_loads_once_and_before_it_is_used(tmp_path, monkeypatch):
    job, settings = job_and_settings(tmp_path, shots=1)
    loaders, begun = [], threading.Event()

    def load(device):
        loaders.append(threading.current_thread())
        begun.set()
        return "the encoder"

    feature = replace(get_feature("image", settings), load=load)
    monkeypatch.setattr(loading, "get_feature", lambda *asked: feature)
    networks = loading.Networks(settings, CPU)
    with networks.loading_ahead() as expect:
        expect(job.entry, ["image"])
        assert begun.wait(60)
        with networks.encoder("image", Stopwatch()) as encoder:
            assert encoder == "the encoder"
    assert len(loaders) == 1
    assert loaders != [threading.current_thread()]
