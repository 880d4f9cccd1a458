"""Configs and counter data builders. Importing this registers the handlers."""

from fakeperf.nvpw.config import builder, chips, domains, image_queries, raw_counter_config, raw_metrics_config

__all__ = ["builder", "chips", "domains", "image_queries", "raw_counter_config", "raw_metrics_config"]
