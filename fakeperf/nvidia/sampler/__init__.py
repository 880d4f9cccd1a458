"""The periodic sampler, over plain values and a dialect of statuses."""
