import os
from pathlib import Path

import pytest
import torch
from hypothesis import settings
from topics import topical_lines

import dnlp
from dnlp.cli.main import main
from dnlp.run.training import Training

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
os.environ["HF_HUB_OFFLINE"] = "1"  # Tests make their own small Transformers.
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # Read when the kernels are first imported.

REAL_DATA = os.environ.get("DNLP_DATA") and Path(os.environ["DNLP_DATA"]).absolute()
TINY = {"model.encoder.hidden_dim": 16, "learner.epochs": 2, "learner.batch_size": 32}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """Each test has its own working directory, data root and cache."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DNLP_DATA", str(tmp_path / "data"))
    monkeypatch.setattr("dnlp.data.named.user_cache_path", lambda name: tmp_path / "cache")


@pytest.fixture
def real_data(monkeypatch):
    if not REAL_DATA:
        pytest.skip("DNLP_DATA is not set")
    monkeypatch.setenv("DNLP_DATA", str(REAL_DATA))
    monkeypatch.setattr("dnlp.data.named.DOWNLOADS", {})
    monkeypatch.setattr("dnlp.data.named.FOLDERS", {})

    def require(folder):
        if not (REAL_DATA / folder).exists():
            pytest.skip(f"DNLP_DATA has no {folder}")
        return REAL_DATA / folder

    return require


@pytest.fixture
def write():
    def write(name, content):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return write


@pytest.fixture
def train():
    """`dnlp.train` with a small, quick model."""
    return lambda overrides=(), name="ner/lstm_crf": dnlp.train(name, TINY | dict(overrides))


@pytest.fixture
def tiny():
    return [f"{key}={value}" for key, value in TINY.items()]


@pytest.fixture
def cli(capsys):
    def cli(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return cli


@pytest.fixture
def interrupt(monkeypatch):
    """Stop some training just after its first checkpoint."""
    checkpoint = Training._checkpoint

    def stop(*arguments):
        checkpoint(*arguments)
        raise KeyboardInterrupt

    def interrupt(work):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Training, "_checkpoint", stop)
            work()

    return interrupt


@pytest.fixture(scope="session")
def ner_run(tmp_path_factory):
    settings = {"learner.epochs": 8, "model.encoder.hidden_dim": 48, "learner.lr": 0.01}
    return dnlp.train("ner/lstm_crf", settings | {"run_dir": tmp_path_factory.mktemp("ner")})


@pytest.fixture(scope="session")
def topics(tmp_path_factory):
    path = tmp_path_factory.mktemp("topics") / "topics.txt"
    path.write_text("\n".join(topical_lines(3000)) + "\n")
    return path


@pytest.fixture(params=["numba", "interpreted_triton", "cuda"])
def backend(request, monkeypatch):
    torch.manual_seed(0)
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    if request.param == "interpreted_triton":
        if torch.cuda.is_available():
            pytest.skip("the compiled kernels are tested instead")
        kernels = pytest.importorskip("dnlp.kernels.gpu.launch")
        monkeypatch.setattr("dnlp.structs.ops.triton_for", lambda scores: kernels)
    with torch.device("cuda" if request.param == "cuda" else "cpu"):
        yield request.param
