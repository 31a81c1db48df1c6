# Word boundaries in unspaced text, scored by F1.
_target_: dnlp.tasks.segmentation.Segmentation
