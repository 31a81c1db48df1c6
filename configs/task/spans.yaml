# Labelled spans, scored by F1.
_target_: dnlp.tasks.spans.SpanTagging
scheme: null        # IOB1, IOB2, BIOES or BILOU; by default, the one that fits the training file
repair: false       # accept training tags that break the scheme
strict: false       # discard ill-formed predicted spans
unknown_tag: _      # a token without a label
tag_separator: "|"  # B-PER|B-ORG is one or the other
types: null         # such as [NP]; spans of other types are read as O
