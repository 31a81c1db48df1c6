# A vector for each pattern of capitals.
_target_: dnlp.nn.CaseEmbedder
dim: 10
