# No encoder: the head, or a classifier's pooling, reads the embedders' vectors.
{}
