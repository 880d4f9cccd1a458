"""What each counter counts. One that is not named here is a quantity that formulas.py works out."""

from fractions import Fraction

from fakeperf.model.activity import SECTOR_BYTES, WARP_THREADS

_MEGABYTES, _MILLISECONDS = Fraction(1, 2**20), Fraction(1, 10**6)
_L1_ACCESSES = (
    "atoms", "reds", "global_load", "global_store", "local_load", "local_store", "shared_load", "shared_store",
)  # fmt: skip
CACHED_ACCESSES = ("global_load", "local_load", "local_store")

_SAME = {
    "vertex_count": ("geom_vertex_in_count", "geom_vertex_out_count", "OGL Frame Vertex Count", "OGL vertex count"),
    "primitive_count": (
        "triangle_count", "geom_primitive_in_count", "geom_primitive_out_count", "setup_primitive_count",
        "setup_triangle_count", "OGL Frame Primitive Count", "OGL primitive count", "D3D primitive count",
        "D3D triangle count",
    ),
    "culled_primitive_count": ("setup_primitive_culled_count",),
    "shaded_pixel_count": ("rasterizer_pixels_out_count", "rop_samples_in_count"),
    "l1_global_load_transactions_hit": ("l1_hitrate", "tex_cache_hitrate"),
    "l1_global_load_transactions_miss": ("tex_cache_sector_misses",),
    "l2_transactions_hit": ("l2_hitrate",),
    "sm_branches_diverged": ("sm_divergent_branches",),
    "batches": ("OGL batch count", "OGL Frame Batch Count", "D3D batch count"),
    "frame_rate": ("OGL FPS", "D3D FPS"),
    "driver_sleeping": ("OGL driver sleeping", "D3D driver sleeping"),
    "memory_total": ("OGL vidmem total bytes", "D3D vidmem total bytes"),
    "memory_used": ("OGL vidmem bytes", "D3D vidmem bytes", "OGL memory allocated"),
    "host_memory_used": ("OGL AGP/PCI-E usage (bytes)", "D3D agpmem bytes"),
}  # fmt: skip

MULTIPLES: dict[str, tuple[str, int | Fraction]] = {
    **{name: (quantity, 1) for quantity, names in _SAME.items() for name in names},
    **{f"l1_{access}_bytes": (f"l1_{access}_transactions", SECTOR_BYTES) for access in _L1_ACCESSES},
    **{f"l1_{access}_hitrate": (f"l1_{access}_transactions_hit", 1) for access in CACHED_ACCESSES},
    "l1_global_uncached_load_bytes": ("l1_global_load_uncached_transactions", SECTOR_BYTES),
    "vertex_attribute_count": ("vertex_count", 4),
    "threads_launched": ("sm_warps_launched", WARP_THREADS),
    "OGL frame time": ("nanoseconds", _MILLISECONDS),
    "D3D frame time": ("nanoseconds", _MILLISECONDS),
    "OGL driver time waiting": ("waiting_nanoseconds", _MILLISECONDS),
    "D3D time in driver": ("driver_nanoseconds", _MILLISECONDS),
    "OGL vidmem total MB": ("memory_total", _MEGABYTES),
    "D3D vidmem total MB": ("memory_total", _MEGABYTES),
    "D3D vidmem MB": ("memory_used", _MEGABYTES),
    "D3D agpmem MB": ("host_memory_used", _MEGABYTES),
}
"""Counters that are a quantity times a factor."""

_SLI = (
    "Linear Buffer Sync Bytes", "Linear Buffer Syncs", "P2P Bytes", "P2P transfers", "Render Target Sync Bytes",
    "Render Target Syncs", "Texture Sync Bytes", "Texture Syncs",
)  # fmt: skip

SHARES: tuple[tuple[str, float, float, tuple[str, ...]], ...] = (
    ("gpu_busy", 0.9, 1, ("sm_active_cycles",)),
    ("sm_active_cycles", 20, 40, ("sm_active_warps",)),
    ("shader_busy", 0.1, 0.3, ("vertex_shader_busy", "vertex_shader_instruction_rate")),
    ("shader_busy", 0.4, 0.7, ("pixel_shader_busy", "pixel_shader_instruction_rate")),
    ("shader_busy", 0.02, 0.2, ("shader_waits_for_geom", "shader_waits_for_rop", "shader_waits_for_texture")),
    ("geom_busy", 0.05, 0.3, ("geom_waits_for_shader",)),
    ("input_assembler_busy", 0.05, 0.3, ("input_assembler_waits_for_fb",)),
    ("rop_busy", 0.05, 0.3, ("rop_waits_for_fb", "rop_waits_for_shader")),
    ("texture_busy", 0.05, 0.3, ("texture_waits_for_fb", "texture_waits_for_shader")),
    ("texture_busy", 0.3, 0.9, ("texture_sample_base_level_rate",)),
    ("primitive_count", 0.2, 0.5, ("culled_primitive_count", "D3D triangle count instanced")),
    ("shaded_pixel_count", 0.02, 0.06, ("rasterizer_tiles_in_count",)),
    ("rasterizer_tiles_in_count", 0.05, 0.3, ("rasterizer_tiles_killed_by_zcull_count",)),
    ("shaded_pixel_count", 0, 0.2, (
        "fast_z", "rop_samples_killed_by_earlyz_count", "rop_samples_killed_by_latez_count",
    )),
    ("sm_inst_executed", 1, 1.1, ("sm_inst_issued",)),
    ("sm_inst_executed", 0.05, 0.15, ("sm_branches_executed",)),
    ("sm_branches_executed", 0.4, 0.7, ("sm_branches_taken",)),
    ("sm_branches_executed", 0, 0.1, ("sm_branches_diverged",)),
    ("sm_inst_executed", 0.001, 0.005, ("sm_warps_launched",)),
    ("sm_warps_launched", 0.1, 0.25, ("sm_ctas_launched",)),
    ("sm_inst_executed", 0, 0.02, (
        *(f"l1_{access}_transactions" for access in _L1_ACCESSES if access != "global_load"),
        "l1_global_load_uncached_transactions",
    )),
    ("l1_shared_load_transactions", 0, 0.2, ("l1_shared_bank_conflicts",)),
    ("cycles", 0, 0.1, ("driver_sleeping", "OGL % driver waiting")),
    ("OGL % driver waiting", 0, 0.2, tuple(
        f"OGL driver waits for {what}" for what in ("GPU", "kernel", "lock", "render", "swap")
    )),
    ("nanoseconds", 0.1, 0.3, ("driver_nanoseconds",)),
    ("memory_total", 0.1, 0.3, ("memory_used",)),
    ("memory_used", 0.01, 0.1, ("host_memory_used", "OGL memory allocated (vertex)")),
    ("memory_used", 0.5, 0.8, ("OGL memory allocated (textures)",)),
    # The emulated frame has triangles alone, no geometry shader, and one GPU.
    ("cycles", 0, 0, (
        "geometry_shader_busy", "geometry_shader_instruction_rate", "stream_out_busy", "setup_line_count",
        "setup_point_count", "texture_sample_average_level", "D3D Locked Render Targets",
        *(f"D3D SLI {what}" for what in _SLI),
    )),
)  # fmt: skip
"""Quantities that are a seeded share, between two bounds, of the one named first."""


def source_of(counter: str) -> tuple[str, int | Fraction]:
    return MULTIPLES.get(counter, (counter, 1))
