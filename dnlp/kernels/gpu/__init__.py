"""Triton kernels. Import them only when a CUDA tensor needs one."""
