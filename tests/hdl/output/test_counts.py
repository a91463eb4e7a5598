from support import ROUGH
from tokrtl.hdl.items import ID_BEAT, ITEM
from tokrtl.hdl.lib.structs import pack
from tokrtl.hdl.output.counts import Counts
from tokrtl.sim.backends.amaranth_sim import stream_through
from tokrtl.sim.items import END, ID


def test_a_count_past_30_bits_is_flagged_and_the_next_is_right():
    def document(*tallies):
        return [*(pack(ITEM, value=n, kind=ID) for n in tallies), pack(ITEM, kind=END)]

    most = [1 << 20] * 1023 + [(1 << 20) - 1]
    items = [*document(*most), *document(*most, 1), *document(*most * 2, 9), *document(2, 3)]
    stage = Counts([0] * 4, pairs=False, tallied=True)
    sent, _, _ = stream_through(stage, items, ROUGH, packets=4, is_last=bool)
    beats = [(beat.data, beat.user) for beat in map(ID_BEAT.from_bits, sent)]
    assert beats == [(2**30 - 1, 0), (2**30 - 1, 2), (2**30 - 1, 2), (5, 0)]
