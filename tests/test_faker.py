import math

import pytest
from faker import Faker

from fakeperf import GpuProvider, Machine, SettingError
from fakeperf.driver.cards import DEVICES
from fakeperf.nvpw import client


def everything(fake):
    return [fake.gpu_device(), fake.gpu_kernel_name(), fake.gpu_range_tree(), fake.gpu_work(), fake.gpu_metrics()]


@pytest.mark.parametrize("faker_seed", [5])
def test_the_fixture_is_seeded_by_fakers_own(gpu_faker, faker_seed):
    plain = Faker()
    plain.add_provider(GpuProvider)
    plain.seed_instance(faker_seed)
    first = everything(plain)
    assert everything(gpu_faker) == first != everything(plain)


def test_devices(gpu_faker):
    assert {gpu_faker.gpu_device() for _ in range(300)} == DEVICES.keys()
    drawing = "rtx2080 rtx3060 rtx3090 rtx4090 rtx5080 rtx5090 v100 t4 a100 a30 l4"
    assert {gpu_faker.gpu_device("NVIDIA", graphics=True) for _ in range(300)} == set(drawing.split())


def test_trees_have_their_depth_and_only_awkward_ones_repeat_a_path(gpu_faker):
    for _ in range(20):
        plain, awkward = (list(gpu_faker.gpu_range_tree(4, 5, flag).paths()) for flag in (False, True))
        assert (len(set(plain)), max(path.count("/") for path in plain)) == (len(plain), 3)
        assert len(set(awkward)) < len(awkward)
        assert any(len(path) > 300 for path in awkward)
        assert not all(map(str.isascii, awkward))


def test_kernel_names(gpu_faker):
    assert gpu_faker.gpu_kernel_name().startswith("void ")
    assert gpu_faker.gpu_kernel_name(mangled=True).startswith("_Z")


def test_work_is_valid(gpu_faker, machine):
    for number in range(30):
        work = gpu_faker.gpu_work()
        machine.work(number, **work)
        assert machine.expected(number, "l2_read_bytes_mem") == work["bytes_read"]


@pytest.mark.parametrize("device", ["rtx2080", "rtx3090", "rtx4090", "a100"])
def test_metric_selections_can_be_collected(gpu_faker, device):
    metrics = gpu_faker.gpu_metrics(30, device)
    with Machine(device) as machine:
        values = client.profile(machine.binding(), metrics, {"a": {}})["a"]
    assert len(values) == 30
    assert not any(map(math.isnan, values.values()))


def test_a_selection_can_be_held_to_one_pass(gpu_faker, fake_gpu):
    nv = fake_gpu.binding()
    nv.InitializeHost()
    with client.Evaluator(nv, "GH100", "CUDA") as evaluator:
        metrics = gpu_faker.gpu_metrics(6, "h100", "nvpw-compute", max_passes=1)
        assert client.configure(nv, evaluator, metrics).passes == 1
    assert all(fake_gpu.expected(0, name) >= 0 for name in gpu_faker.gpu_metrics(6, "rx6800xt"))


def test_default_values_ignore_faker(fake_gpu):
    before = fake_gpu.expected("a", "gpu__time_duration.sum")
    Faker.seed(99)
    assert fake_gpu.expected("a", "gpu__time_duration.sum") == before


@pytest.mark.parametrize(
    ("method", "arguments", "message"),
    [
        ("gpu_device", ["nvida"], '"nvidia"'),
        ("gpu_awkward_name", ["lng"], '"long"'),
        ("gpu_range_tree", [0], "depth from 1"),
        ("gpu_metrics", [999, "rx6800xt"], "not 999"),
        ("gpu_metrics", [1, "rtx3090", "nvpm"], '"nvpm-flat"'),
    ],
)
def test_bad_arguments(gpu_faker, method, arguments, message):
    with pytest.raises(SettingError, match=message):
        getattr(gpu_faker, method)(*arguments)
