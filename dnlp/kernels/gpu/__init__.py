"""Kernels for CUDA, in Triton or plain torch. Import them only when they are needed."""
