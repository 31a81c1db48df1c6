# Relative frequencies, in one pass.
_target_: dnlp.learners.counting.Counting
em_steps: 3  # further passes, only for partial labels
