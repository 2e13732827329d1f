"""Cards that torch cannot use, as torch reports them."""

import os
import threading

import pytest
import torch

from adpipe.errors import AdpipeError, InputError
from adpipe.runners import machine
from adpipe.training.objective import Schedule
from tests.training.toy import Toy, toy_training

OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12020)"
OLD_CARD = "CUDA error: no kernel image is available for execution on the device"


@pytest.fixture(params=[f"{OLD_DRIVER}. Please update it", f"{OLD_CARD}\nFor debugging, ..."])
def unusable_card(request, tmp_path, monkeypatch):
    tool = tmp_path / "nvidia-smi"
    tool.write_text("#!/bin/sh\necho 'Tesla V100, 535.54.03'\n")
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    def refuse(*arguments, **keywords):
        raise RuntimeError(request.param)

    monkeypatch.setattr(torch, "ones", refuse)
    machine.pass_over_card.cache_clear()
    cause = OLD_CARD if OLD_CARD in request.param else OLD_DRIVER
    return f"{cause} (Tesla V100 with driver 535.54.03; torch {torch.__version__}"


def test_cuda_stops_with_the_cause_and_the_driver(unusable_card):
    with pytest.raises(InputError) as raised:
        machine.local_device("cuda")
    assert unusable_card in str(raised.value)


def test_auto_passes_over_the_card_and_says_so_once(unusable_card, capsys):
    assert {machine.local_device(asked).kind for asked in ("cpu", "auto", "auto")} == {"cpu"}
    [line] = capsys.readouterr().err.splitlines()
    assert unusable_card in line


def test_items_are_prepared_on_the_workers_own_card(tmp_path, monkeypatch):
    current, used = threading.local(), set()  # as in CUDA, each thread starts on card 0
    current.card = 3

    class OnACard(Toy):
        def prepare(self, example):
            used.add(torch.cuda.current_device())
            raise AdpipeError("far enough")

    monkeypatch.setattr(torch.cuda, "is_initialized", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: getattr(current, "card", 0))
    monkeypatch.setattr(torch.cuda, "set_device", lambda card: setattr(current, "card", card))
    with pytest.raises(AdpipeError, match="far enough"):
        toy_training(tmp_path).fit("toy", OnACard(), Schedule(1, 2))
    assert used == {3}
