"""What lies beneath every API: GPUs, contexts, queues and their work, the lease on the counters, and time."""
