"""NVIDIA's catalogs, images, evaluator, range profiler and sampler, which NVPW and CUPTI both spell."""
