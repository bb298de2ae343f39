"""tools/install.py on a machine that is faked: nothing is installed or fetched."""

import os
import shutil
import tomllib
from pathlib import Path
from types import SimpleNamespace

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tools import install

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


@pytest.fixture
def machine(tmp_path, monkeypatch):
    machine = SimpleNamespace(steps=[], locked=[], sound_venv=False, online=True, card=False)

    def call(command, **_):
        if "-c" in command:
            return int(not machine.sound_venv)
        step = "venv" if "--clear" in command else "cpu torch" if install.CPU_WHEELS in command else command[-1]
        machine.steps.append(step)
        machine.locked += [install.LOCK in command] * (step != "venv")
        machine.sound_venv = True
        (tmp_path / ".venv").mkdir(exist_ok=True)
        return int(step == "cpu torch" and not machine.online)

    for file in ("pyproject.toml", install.LOCK):
        shutil.copy(ROOT / file, tmp_path)
    machine.sys = SimpleNamespace(**{**vars(install.sys), "platform": "linux"})
    monkeypatch.setattr(install, "ROOT", tmp_path)
    monkeypatch.setattr(install, "sys", machine.sys)
    monkeypatch.setattr(install, "subprocess", SimpleNamespace(call=call, DEVNULL=None))
    monkeypatch.setattr(install, "NVIDIA_DRIVER", tmp_path / "absent")
    monkeypatch.setattr(install.shutil, "which", lambda name: name != "nvidia-smi" or machine.card)
    monkeypatch.delenv("TORCH", raising=False)
    return machine


def test_an_old_python_is_refused_first_unless_the_venv_has_a_new_one(machine):
    machine.sys.version_info = 3, 9, 0
    with pytest.raises(SystemExit, match=r"needs Python 3\.11 .* is 3\.9"):
        install.main([])
    assert machine.steps == []
    machine.sound_venv = True
    install.main([])
    assert machine.steps == ["cpu torch", ".[onnx,slides,geo]"]
    assert PROJECT["requires-python"] == ">={}.{}".format(*install.OLDEST)


@pytest.mark.parametrize("online", [True, False])
def test_an_unusable_venv_is_made_again_and_installed_once(machine, online):
    machine.online = online
    for arguments in (["--dev"], ["--dev"], []):
        install.main(arguments)
    assert machine.steps == ["venv", "cpu torch", ".[onnx,slides,geo,dev]"]
    assert [Requirement(one).name for one in install.torch_packages()] == ["torch", "torchvision"]


@pytest.mark.parametrize("reason", ["card", "darwin", "asked"])
def test_the_default_torch_is_taken_where_it_suits(machine, monkeypatch, reason):
    machine.card, machine.sys.platform = reason == "card", "darwin" if reason == "darwin" else "linux"
    monkeypatch.setenv("TORCH", "default" if reason == "asked" else "")
    install.main([])
    assert machine.steps == ["venv", ".[onnx,slides,geo]"]


@pytest.mark.parametrize("versions", ["", "latest"])
def test_the_locked_versions_are_installed_and_again_when_the_lock_changes(machine, monkeypatch, tmp_path, versions):
    monkeypatch.setenv("VERSIONS", versions)
    install.main([])
    later = (tmp_path / ".venv" / "installed").stat().st_mtime + 10
    os.utime(tmp_path / install.LOCK, (later, later))
    install.main([])
    assert machine.locked == [not versions] * 4


def test_the_lock_meets_every_requirement():
    pins = dict(line.split("==") for line in (ROOT / "requirements.lock").read_text().splitlines())
    locked = {canonicalize_name(name): version for name, version in pins.items()}
    for wanted in map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]):
        assert locked[canonicalize_name(wanted.name)] in wanted.specifier
