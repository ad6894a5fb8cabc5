import os
import random

import pytest

from wordsight.shared_memory import SharedMemory


@pytest.fixture
def memory(tmp_path):
    with (tmp_path / "memory").open("w+b") as file:
        file.truncate(1 << 20)
        yield SharedMemory(file.fileno())


def test_a_buffer_comes_back_whole_or_not_at_all(memory):
    buffers = [os.urandom(100_000 + number) for number in range(10)]
    tickets = [memory.put(memoryview(data)) for data in buffers]
    assert [memory.take(ticket) for ticket in tickets] == [None] * 3 + buffers[3:]
    assert memory.take(memory.put(memoryview(os.urandom(2 << 20)))) is None


def test_buffers_that_are_taken_in_any_order_are_never_lost_and_their_memory_is_used_again(memory):
    chance, waiting = random.Random(0), []
    for _ in range(500):
        data = chance.randbytes(chance.randint(1, 60_000))
        waiting.append((ticket := memory.put(memoryview(data)), data))
        assert ticket.block < 16
        if len(waiting) == 5:
            ticket, data = waiting.pop(chance.randrange(5))
            assert memory.take(ticket) == data


def test_slots_are_counted_by_name(memory):
    hold = memory.slots.hold
    with hold("a", 2) as first, hold("a", 2) as second, hold("a", 2) as third:
        assert (first, second, third) == (True, True, False)
        with hold("b", 1) as other:
            assert other
    with hold("a", 1) as again:
        assert again


def test_a_deadline_is_never_shortened(memory):
    for moment in (5, 9, 7):
        memory.extend_deadline("a", moment)
    assert (memory.deadline("a"), memory.deadline("b")) == (9, 0)
