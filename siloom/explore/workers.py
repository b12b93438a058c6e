"""Where points are compiled: in local processes, or on a Dask cluster. Either yields outcomes as they come."""

import multiprocessing
import signal
from collections.abc import Callable, Generator, Sequence
from multiprocessing import forkserver
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from siloom.explore.points import Outcome, Point, Study, measure
from siloom.support.errors import CompileError

type Workers = Callable[[Study, Sequence[Point]], Generator[Outcome]]

_CONNECT_SECONDS = 10


def locally(jobs: int, study: Study, points: Sequence[Point]) -> Generator[Outcome]:
    """A process for each point, and not a pool: one that runs out of memory then takes no other point with it."""
    context = multiprocessing.get_context("forkserver")
    _start_server()
    pending = list(reversed(points))
    running: dict[Connection, tuple[BaseProcess, Point]] = {}
    try:
        while pending or running:
            while pending and len(running) < jobs:
                receiver, sender = context.Pipe(duplex=False)
                worker = context.Process(target=_work, args=(study, pending[-1], sender), daemon=True)
                with sender:
                    worker.start()
                running[receiver] = (worker, pending.pop())
            for ready in wait(list(running)):
                assert isinstance(ready, Connection)
                yield _collect(ready, *running.pop(ready))
    finally:
        for process, _ in running.values():
            process.kill()


def _start_server() -> None:
    """Ctrl-C reaches every process. The server and its children inherit deafness to it, and this process ends them."""
    forkserver.set_forkserver_preload([__name__, "siloom.fabric"])
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        forkserver.ensure_running()
    finally:
        signal.signal(signal.SIGINT, handler)
    # The first start waits for the server's imports, and cannot be taken back if it is interrupted.
    idle = multiprocessing.get_context("forkserver").Process()
    idle.start()
    idle.join()


def _work(study: Study, point: Point, sender: Connection) -> None:
    sender.send(measure(study, point))


def _collect(receiver: Connection, process: BaseProcess, point: Point) -> Outcome:
    try:
        outcome: Outcome = receiver.recv()
        return outcome
    except EOFError:
        process.join()
        return Outcome(point, failure=f"its process died with status {process.exitcode}; out of memory?", crashed=True)
    finally:
        receiver.close()


def on_cluster(address: str, study: Study, points: Sequence[Point]) -> Generator[Outcome]:
    """The workers need siloom installed, and no shared files."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise CompileError("--scheduler needs Dask", remedy="Install it with: pip install 'siloom[cluster]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        remedy = "Give the address that `dask scheduler` printed, such as tcp://HOST:8786."
        raise CompileError(f"cannot reach a Dask scheduler at {address}: {error}", remedy=remedy) from None
    with client:
        # As a task and not by `scatter`, so that the scheduler can make it again if its worker dies.
        shared = client.submit(_same, study, pure=False)
        futures = {client.submit(measure, shared, point, pure=False): point for point in points}
        for future in as_completed(futures, loop=client.loop):
            try:
                outcome = future.result()
            except Exception as error:
                outcome = Outcome(futures[future], failure=f"the cluster lost it: {error!r:.300}", crashed=True)
            yield outcome


def _same(study: Study) -> Study:
    return study
