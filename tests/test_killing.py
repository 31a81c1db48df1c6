import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import dnlp
from dnlp import catalog

KILLS = int(os.environ.get("DNLP_KILLS", 2))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="no fork")
def test_each_learner_ends_alike_after_a_kill_at_a_random_moment(topics):
    for order in 2, 3:
        dnlp.train("lm/ngram", {"model.order": order, "run_dir": f"order{order}"})
    commands = [
        "ner/lstm_crf model.encoder.hidden_dim=8 learner.epochs=4 learner.batch_size=64",
        "lm/lstm model.encoder.hidden_dim=8 model.embedders.words.dim=8 learner.epochs=4",
        "ner/hmm",
        "ner/crf",
        "ner/perceptron",
        "classify/svm",
        "classify/svm learner=sgd learner.epochs=5",
        "classify/fasttext",
        f"embed/skipgram data.train={topics} model.dim=16",
        f"embed/glove data.train={topics} model.dim=16",
        "induce/multinomial_hmm task.states=5 learner.epochs=20",
        "lm/mixture model.runs=[order2,order3]",
        f"topics/lda data.train={topics} learner.sweeps=20",
        f"topics/nmf data.train={topics}",
        "parse/crf learner.iterations=5 data.limit=50",
    ]
    script = [sys.executable, Path(__file__).with_name("killing.py"), str(KILLS), *commands]
    done = subprocess.run(
        script, stdout=subprocess.PIPE, text=True, timeout=300 * KILLS, check=True
    )
    print(done.stdout)
    results = list(map(json.loads, done.stdout.splitlines()))
    assert {x["command"]: x["same"] for x in results} == dict.fromkeys(commands, KILLS)
    assert sum(x["from_checkpoint"] for x in results) > 0
    shipped = (catalog.CONFIGS / "learner").glob("*.yaml")
    learners = {yaml.safe_load(path.read_bytes())["_target_"] for path in shipped}
    assert {x["learner"] for x in results} == learners
