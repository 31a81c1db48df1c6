import argparse
import importlib
import sys

import torch

from dnlp import UserError

NAMES = ["crf", "semi_markov", "crfsuite", "scaling", "tagger", "classifiers", "cnn", "million"]
NAMES += ["ngrams", "lstm_lm", "long_text"]
NAMES += ["word2vec", "paragraphs", "counted", "queries", "induction", "large_corpus"]
NAMES += ["trees", "parsing", "lda", "nmf"]

parser = argparse.ArgumentParser(prog="scripts/benchmark")
parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {NAMES}; default: all")
parser.add_argument("--device", default="cpu")
parser.add_argument("--precision", default="auto", help="of dnlp's training: auto, fp32 or bf16")
parser.add_argument("--vectors", help="for the tagger; default: random ones, 100 wide")
parser.add_argument("--skip-flair", action="store_true", help="it takes some minutes")
parser.add_argument("--text", action="append", default=[], help="a corpus for ngrams or word2vec")
parser.add_argument("--steps", type=int, help="for lstm_lm: time this many, not a whole epoch")
args = parser.parse_args()
if unknown := set(args.names) - set(NAMES):
    parser.error(f"no benchmark is named {unknown.pop()}; choose from {NAMES}")

print(f"torch {torch.__version__}, {args.device}, {torch.get_num_threads()} threads")
try:
    for name in args.names or NAMES:
        importlib.import_module(f"benchmarks.{name}").run(args)
except UserError as error:
    sys.exit(f"error: {error}")
