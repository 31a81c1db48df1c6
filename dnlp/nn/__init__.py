"""Plain torch modules: embedders, encoders and heads. Each reports its `output_dim`."""

from dnlp.nn.characters import CharCNN, CharLSTM, Highway
from dnlp.nn.crf import CRF
from dnlp.nn.embedders import AffixEmbedder, CaseEmbedder, ContextEmbedder, Embedder, Lookup
from dnlp.nn.encoders import ConvEncoder, WindowEncoder
from dnlp.nn.heads import CRFHead, SemiCRFHead, SoftmaxHead
from dnlp.nn.ngram_cnn import NGramCNN
from dnlp.nn.recurrent import GRUEncoder, LSTMEncoder, RNNEncoder
from dnlp.nn.skip_chain import SkipChainHead
from dnlp.nn.softmaxes import AdaptiveSoftmax, FullSoftmax, NoiseContrastive
from dnlp.nn.subwords import SubwordEmbedder
from dnlp.nn.transformer import TransformerEmbedder
from dnlp.nn.tree_head import TreeHead
from dnlp.nn.words import WordEmbedder

__all__ = [
    "CRF",
    "AdaptiveSoftmax",
    "AffixEmbedder",
    "CRFHead",
    "CaseEmbedder",
    "CharCNN",
    "CharLSTM",
    "ContextEmbedder",
    "ConvEncoder",
    "Embedder",
    "FullSoftmax",
    "GRUEncoder",
    "Highway",
    "LSTMEncoder",
    "Lookup",
    "NGramCNN",
    "NoiseContrastive",
    "RNNEncoder",
    "SemiCRFHead",
    "SkipChainHead",
    "SoftmaxHead",
    "SubwordEmbedder",
    "TransformerEmbedder",
    "TreeHead",
    "WindowEncoder",
    "WordEmbedder",
]
