import os
import random

import pytest

from wordsight import cores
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
    with memory.slot("a", 2) as first, memory.slot("a", 2) as second, memory.slot("a", 2) as third:
        assert (first, second, third) == (True, True, False)
        with memory.slot("b", 1) as other:
            assert other
    with memory.slot("a", 1) as again:
        assert again


def test_a_deadline_is_never_shortened(memory):
    for moment in (5, 9, 7):
        memory.extend_deadline("a", moment)
    assert (memory.deadline("a"), memory.deadline("b")) == (9, 0)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 8),
        ({"cpu.max": "max 100000"}, 8),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu.max": "2000000 100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_cores_are_limited_by_affinity_and_by_the_container(files, expected, tmp_path, monkeypatch):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(f"{text}\n")
    monkeypatch.setattr(cores, "CGROUP", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)), raising=False)
    assert cores.usable_cores.__wrapped__() == expected
