import pytest

from fakeperf import Machine, SettingError
from fakeperf.driver.cards import DEVICES
from fakeperf.driver.device import Vendor
from fakeperf.nvpw import client
from tests.support import NVIDIA_DEVICES

CYCLES, RATE = "sm__cycles_elapsed", "sm__cycles_elapsed.avg.per_second"
RTX_3080 = '[[card]]\nname = "RTX3080"\nchip = "ga102"\nsms = 68\ncore_mhz = 1710\ncompute_capability = 8.6\n'


@pytest.mark.parametrize("device", NVIDIA_DEVICES, ids=lambda card: card.name)
def test_each_card_has_its_own_units_and_clock(device):
    machine = Machine(device.name, drop_ins=False)
    machine.work("a", duration=0.001)
    assert machine.expected("a", f"{CYCLES}.sum") / machine.expected("a", f"{CYCLES}.avg") == device.units["sm"]
    assert machine.expected("a", RATE) == pytest.approx(device.core_mhz * 1e6)


def test_a_scenario_defines_a_card_and_its_images_keep_its_clock(tmp_path):
    (scenario := tmp_path / "own.toml").write_text(RTX_3080)
    with Machine(scenario=scenario, drop_ins=False) as machine:
        nv = machine.binding()
        assert client.start_vulkan(nv) == ("RTX3080", "GA102")
        with client.Evaluator(nv, "GA102") as evaluator:
            metrics = [
                RATE,
                "sm__inst_executed.sum.peak_sustained",
                "dram__throughput.avg.pct_of_peak_sustained_elapsed",
            ]
            image = client.collect(nv, client.configure(nv, evaluator, metrics), {"draw": {}})
            values = evaluator.read(image, metrics)
    assert list(values["draw"].values())[:2] == pytest.approx([1710e6, 4 * 68], rel=1e-3)
    with Machine(drop_ins=False) as other, client.Evaluator(other.binding(), "GA102") as evaluator:
        assert evaluator.read(image, metrics) == values


def test_own_cards_stand_beside_shipped_ones_and_take_the_rest_from_the_nearest():
    cards = [{"name": "mini", "chip": "GA104"}, {"name": "rx6700", "chip": "gfx103", "compute_units": 36}]
    machine = Machine(["rx6700", "h100", "mini"], cards=cards, drop_ins=False)
    rx6700, _, mini = machine.settings.hardware
    assert (rx6700.vendor, rx6700.units["cu"], rx6700.core_mhz) == (Vendor.AMD, 36, DEVICES["rx6800xt"].core_mhz)
    assert (mini.chip, mini.vendor) == ("GA104", Vendor.NVIDIA)
    assert machine.settings == Machine(["rx6700", "h100", "mini"], cards=cards, drop_ins=False).settings


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"ga102"', '"GA199"', 'unknown chip "GA199"'),
        ('"ga102"', '"GM200"', 'unknown chip "GM200"'),
        ('"RTX3080"', '"h100"', "a name of its own"),
        ('name = "RTX3080"\n', "", "needs a name"),
        ("sms = 68", "sms = 0", "sms of the card .* whole number from 1"),
        ("sms = 68", 'sms = "68"', "whole number"),
        ("sms = 68", "smms = 68", 'the nearest is "sms"'),
        ("8.6", '"new"', 'such as "8.6"'),
        ("8.6\n", "8.6\n" + RTX_3080, "card 2: two cards have the same name"),
    ],
)
def test_a_wrong_card_is_refused_with_its_place(tmp_path, old, new, message):
    (scenario := tmp_path / "own.toml").write_text(RTX_3080.replace(old, new))
    with pytest.raises(SettingError, match=message) as refusal:
        Machine(scenario=scenario, drop_ins=False)
    assert "own.toml: card" in str(refusal.value)
