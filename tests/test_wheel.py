import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder


def test_the_wheel_trains_from_any_directory(tmp_path, tiny):
    [wheel] = WheelBuilder(str(Path(__file__).parents[1])).build(
        directory=str(tmp_path), versions=["standard"]
    )
    site = tmp_path / "site"
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(site)
    installed = set(site.rglob("*"))

    # Kernels go to another cache, as they do when the install is read-only.
    environment = {
        "PYTHONPATH": str(site),
        "PYTHONDONTWRITEBYTECODE": "1",
        "NUMBA_CACHE_DIR": "jit",
    }
    script = (
        "import sys, dnlp.catalog as c, dnlp.cli.main as m;"
        "print(c.CONFIGS); sys.exit(m.main(sys.argv[1:]))"
    )
    command = [sys.executable, "-c", script, "train", *tiny, "run_dir=run"]
    out = subprocess.check_output(command, env=os.environ | environment, text=True)
    assert out.startswith(str(site / "dnlp/configs"))
    assert Path("run/metrics.json").exists() and set(site.rglob("*")) == installed
