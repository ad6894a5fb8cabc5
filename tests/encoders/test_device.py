"""Choosing the device, with PyTorch's answers about the card stood in for."""

import warnings
from types import SimpleNamespace

import pytest

from wordsight.encoders import device
from wordsight.errors import BadInput
from wordsight.settings import Settings


@pytest.fixture
def install_card(monkeypatch):
    import torch

    def install(name, major, minor):
        def properties(index):
            warnings.warn("Found GPU0, which\nmay not be supported", stacklevel=1)
            return SimpleNamespace(name=name, major=major, minor=minor)

        monkeypatch.setattr(torch.cuda, "get_device_properties", properties)
        device.find_gpu.cache_clear()

    monkeypatch.delenv("WORDSIGHT_DEVICE", raising=False)
    monkeypatch.setattr(device, "_has_driver", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_100", "sm_75", "sm_90a", "compute_120"])
    yield install
    device.find_gpu.cache_clear()


@pytest.mark.parametrize("card", [("T4", 7, 5), ("L4", 8, 9), ("B200", 10, 0)])
def test_a_card_that_pytorch_has_code_for_is_used(install_card, card):
    install_card(*card)
    assert device.uses_cuda(Settings())


def test_a_card_that_is_too_old_means_the_cpu_and_one_line(install_card, capsys):
    install_card("V100", 7, 0)
    assert [device.uses_cuda(Settings()) for _ in range(2)] == [False, False]
    (line,) = capsys.readouterr().err.splitlines()
    assert "using the CPU" in line and "V100 (sm_70)" in line
    with pytest.raises(BadInput, match="too old"):
        device.uses_cuda(Settings(device="cuda"))


def test_doctor_warns_of_a_card_that_is_too_old(install_card, cli):
    install_card("P100", 6, 0)
    (models,) = [check for check in cli("doctor", "--json").json["checks"] if check["part"] == "models"]
    assert (models["status"], "P100" in models["detail"]) == ("warning", True)
