"""Dynamic programs: arrays in, arrays out. `cpu` is Numba, `gpu` is Triton."""
