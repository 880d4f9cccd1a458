"""NVIDIA's Nsight Perf SDK, and the CUPTI calls over it."""
