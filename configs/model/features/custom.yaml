# Your own templates, given as model.features.templates.
_target_: dnlp.features.Features
templates: ???
extra: null      # more templates
functions: {}    # your own atoms, as name: {_target_: my_module.my_function}
encoding: utf-8  # of the gazetteers and clusters
