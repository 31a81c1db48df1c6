# word2vec with a vector for each document (Le and Mikolov, 2014).
_target_: dnlp.models.embedding.paragraphs.ParagraphVectors
method: dbow  # or dm
dim: 100
window: 10    # for dbow, 0 trains the documents alone
negatives: 5
hierarchical: false
sample: 1.0e-3
inference_epochs: ${learner.epochs}  # for a new document
inference_lr: ${learner.lr}
