# For a classifier: pool the vectors of the words themselves.
{}
