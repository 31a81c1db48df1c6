# Your own class, named by model.encoder._target_.
_target_: ???
