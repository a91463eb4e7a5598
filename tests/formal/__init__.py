"""Importing this makes the merge engine tiny, for the whole process: slots of 4, rings of 32."""

import re
import sys
from importlib.util import find_spec, module_from_spec

SIZES = {
    "tokrtl.hdl.models.bpe.layouts": {"POSITION_BITS": 2, "SLOT_BITS": 1, "RING_BITS": 5},
    "tokrtl.hdl.models.bpe.long.memo": {"ADDRESS_BITS, LARGE_ADDRESS_BITS": "1, 1"},
}

for name, sizes in SIZES.items():
    assert name not in sys.modules
    spec = find_spec(name)
    source = spec.loader.get_source(name)
    for constant, value in sizes.items():
        source, count = re.subn(f"(?m)^{constant} = .*", f"{constant} = {value}", source)
        assert count == 1, constant
    sys.modules[name] = module_from_spec(spec)
    exec(compile(source, spec.origin, "exec"), vars(sys.modules[name]))
