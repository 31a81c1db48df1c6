# 600 model-written, model-labelled sentences that ship with dnlp, for trying it.
defaults: [files, _self_]

train: named:sample/train.jsonl
dev: named:sample/dev.jsonl
test: named:sample/test.jsonl
