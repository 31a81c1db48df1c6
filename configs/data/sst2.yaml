# The same as sst1, without the neutral texts: negative or positive. Downloaded.
defaults: [sst1, _self_]

name: sst2
relabel: {"0": negative, "1": negative, "2": null, "3": positive, "4": positive}
