"""NVIDIA PerfKit: the flat interface of 2007 and the function table of PerfKit 4, over one experiment machine."""
