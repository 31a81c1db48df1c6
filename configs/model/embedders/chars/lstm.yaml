# A BiLSTM over characters.
_target_: dnlp.nn.CharLSTM
dim: 25
hidden_dim: 25
