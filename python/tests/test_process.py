"""Living in the caller's process: its exit, its forks, its threads and its limits on memory."""

import pytest

from support import output_of

SUMS = """
        import os, resource, sys, threading, time
        import numpy as np
        index, values = np.arange(200_000) % 1000, np.ones((200_000, 16), np.float32)

        def total(device="cpu"):
            import samesum
            return samesum.scatter_sum(values, index, 1000, device=device).sum()

        def threads():
            import samesum
            total()
            return samesum.Device("cpu").description.split(", ")[1]

        def leave_room(megabytes):
            used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + (megabytes << 20),) * 2)
"""


def test_python_exits_while_daemon_threads_are_in_calls(device):
    code = f"""
        def work():
            while True:
                total("{device}")

        print(int(total("{device}")))
        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
        time.sleep(0.2)
    """
    assert output_of(SUMS + code) == "3200000"


def test_a_child_that_first_imports_samesum_after_its_parent_used_threads_works():
    code = """
        import signal, torch
        torch.set_num_threads(2)
        torch.ones(10**7).exp().sum()
        if os.fork() == 0:
            signal.alarm(100)
            print(int(total()), flush=True)
            os._exit(0)
        sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
    """
    assert output_of(SUMS + code) == "3200000"


def test_torchs_number_of_threads_is_followed_on_every_thread():
    code = """
        import torch
        for count in (2, 1, 3):
            torch.set_num_threads(count)
            print(threads())
        worker = threading.Thread(target=lambda: print(threads()))
        worker.start()
        worker.join()
    """
    assert output_of(SUMS + code).split("\n") == ["2 threads", "1 thread", "3 threads", "3 threads"]


def test_the_cpu_does_without_threads_that_there_is_no_room_for():
    code = """
        os.environ |= {"OMP_NUM_THREADS": "8", "OMP_STACKSIZE": "64M"}
        import samesum
        leave_room(48)
        print(int(total()))
    """
    assert output_of(SUMS + code) == "3200000"


@pytest.mark.parametrize("device", ["opencl:0"], indirect=True)
@pytest.mark.parametrize("first", ["samesum", "samesum.devices()", "total('opencl:0')"])
def test_opencl_refuses_a_call_that_there_is_no_room_for(device, first):
    code = f"""
        import samesum
        {first}
        leave_room(40)
        try:
            print(int(total("{device}")))
        except (MemoryError, RuntimeError) as error:
            print(error)
        print(int(total()))
    """
    outcome, on_cpu = output_of(SUMS + code).split("\n")
    assert on_cpu == "3200000"
    assert outcome == on_cpu or "the host ha" in outcome  # a GPU may need no more of the host
