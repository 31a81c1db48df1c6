# A whole label for each token, scored by accuracy.
_target_: dnlp.tasks.tagging.TokenTagging
unknown_tag: _       # a token without a label
tag_separator: null  # with "|", NOUN|VERB is one or the other
tag_ids: null        # a file that numbers the tags, for --format kaggle
