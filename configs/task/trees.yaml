# A tree of labelled phrases for each sentence, scored by F1 as in evalb.
_target_: dnlp.tasks.parsing.Parsing
max_length: 500  # a longer sentence is refused
