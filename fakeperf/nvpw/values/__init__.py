"""What raw counters read, and the metrics worked out from them."""
