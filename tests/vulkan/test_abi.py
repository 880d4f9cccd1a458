import re
import subprocess

from fakeperf.abi.layout import NATIVE
from fakeperf.vulkan.api import VULKAN_TABLE
from tests.vulkan.system import need_headers


def test_the_table_agrees_with_the_systems_headers():
    need_headers()
    abi, checks = VULKAN_TABLE.merged, []
    for name in abi.structs:
        for field in abi.layout(name, NATIVE).fields.values():
            checks.append(f"offsetof({name}, {field.name}) == {field.offset}")
            if field.type != "VkPhysicalDeviceProperties":
                checks.append(f"sizeof((({name} *)0)->{field.name}) == {field.size}")
    checks += [f"sizeof({name}) == {abi.storage(name, NATIVE).size}" for name in abi.typedefs]
    checks += [f"{name} == {code}" for name, code in abi.enums["VkResult"].items()]
    for name, code in abi.enums["VkStructureType"].items():
        spelled = "_".join(re.findall(r"[A-Z][a-z]+|[A-Z]+(?![a-z])|\d", name)[1:]).upper()
        checks.append(f"VK_STRUCTURE_TYPE_{spelled} == {code}")
    for name in (name for name in abi.functions if name.startswith("vk")):
        signature = abi.signature(name)
        declared = f"{signature.returns} (*)({', '.join(argument.type for argument in signature.arguments)})"
        checks.append(f"__builtin_types_compatible_p(PFN_{name}, {declared})")
    source = "#include <vulkan/vulkan.h>\n" + "".join(f'_Static_assert({check}, "{check}");\n' for check in checks)
    done = subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=source, text=True, capture_output=True)
    assert (done.returncode, done.stderr) == (0, "")
