import os
import subprocess
import sys
import zipfile

from tests.harness import ROOT


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    [wheel] = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    package = tmp_path / "site/wsl_viz"
    carried = ["_app/app.py", "_app/pages/learn.py", "_app/.streamlit/config.toml", "viewer/web/explore/viewer.js"]
    assert all((package / name).is_file() for name in [*carried, "examples/cat.jpg", "examples/CREDITS.md"])
    listing = subprocess.run(
        [sys.executable, "-m", "wsl_viz", "models", "--paths"],
        cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(package.parent)}, capture_output=True, text=True, check=True,
    )  # fmt: skip
    assert str(package / "_app/models/voc") in listing.stdout
