from hypothesis import given, settings
from hypothesis import strategies as st

from vicinal.transport.frames import FrameBuffer, frame


def test_a_frame_is_a_big_endian_length_and_the_payload():
    assert frame(b"ab") == b"\x00\x00\x00\x02ab"


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.binary(max_size=300)), st.integers(1, 40))
def test_frames_survive_any_split_of_the_stream(payloads, piece):
    stream, buffer, arrived = b"".join(map(frame, payloads)), FrameBuffer(), []
    for start in range(0, len(stream), piece):
        buffer.feed(stream[start : start + piece])
        arrived += iter(buffer.pop, None)
    assert arrived == payloads
    assert not buffer.data
