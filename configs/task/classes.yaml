# One class for each text, scored by accuracy and macro F1.
_target_: dnlp.tasks.classification.Classification
tokenizer: words     # or spaces, for text that is cut into words already
lowercase: true
class_weights: null  # balanced, or as in {spam:5}
metric: accuracy     # which chooses the best epoch; or macro_f1
