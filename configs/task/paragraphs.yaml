# A vector for each document as well: a line, a table's row, or a folder's file.
defaults: [embedding, _self_]

_target_: dnlp.tasks.embedding.Paragraphs
