"""The processes that torchrun starts for one run, and what they tell each other."""

import os
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

import torch
import torch.distributed as dist
from torch import Tensor

from episodes.errors import InputError

T = TypeVar("T")


@dataclass
class _World:
    """Not read from torch.distributed: a program that uses that for ends of its own must not find us waiting on it."""

    rank: int = 0
    count: int = 1

    @property
    def is_main(self) -> bool:
        """Only the main process writes."""
        return self.rank == 0


world = _World()


@contextmanager
def joined() -> Iterator[None]:
    """Work together with the other processes, if torchrun started several."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield
        return
    store, rank, count = next(dist.rendezvous("env://"))  # type: ignore[attr-defined]
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() and dist.is_nccl_available() else "gloo"
    if backend != "gloo" and (gpu := int(os.environ.get("LOCAL_RANK", 0))) < torch.cuda.device_count():
        torch.cuda.set_device(gpu)
    dist.init_process_group(backend, store=_unused_part(store, rank, count), rank=rank, world_size=count)
    world.rank, world.count = rank, count
    try:
        yield
    finally:
        world.rank, world.count = 0, 1
    dist.destroy_process_group()  # not after a failure, when it could wait for processes that are waiting for this one


def _unused_part(store: Any, rank: int, count: int) -> Any:
    """torchrun keeps its store over a restart, with the dead processes' addresses in it, and each machine counts its
    own restarts. So the main process hands a new prefix to whoever is asking now."""
    name = uuid.uuid4().hex
    if rank:
        store.set(f"tpn/asking/{rank}", name)
        name = store.get(f"tpn/answer/{name}").decode()
        store.set(f"{name}/heard/{rank}", "yes")
    for other in () if rank else range(1, count):
        while not store.check([f"{name}/heard/{other}"]):
            store.set(f"tpn/answer/{store.get(f'tpn/asking/{other}').decode()}", name)
            time.sleep(0.01)
    return dist.PrefixStore(name, store)  # type: ignore[attr-defined]


def my_share(items: Sequence[T]) -> Sequence[T]:
    return items[world.rank :: world.count]


def add_up(tensor: Tensor) -> Tensor:
    """The sum over the processes, in place."""
    if world.count == 1:
        return tensor
    with _in_touch():
        dist.all_reduce(tensor)
    return tensor


@torch.no_grad()
def average(tensors: list[Tensor]) -> None:
    """Over the processes, in place and in one message."""
    if world.count > 1 and tensors:
        means = add_up(torch.cat([tensor.flatten() for tensor in tensors])).div_(world.count)
        for tensor, mean in zip(tensors, means.split([tensor.numel() for tensor in tensors]), strict=True):
            tensor.copy_(mean.view_as(tensor))


def take_mains(tensors: Iterable[Tensor]) -> None:
    """Give every process the main one's values, in place."""
    for tensor in tensors if world.count > 1 else ():
        tensor.copy_(add_up(tensor.contiguous() * world.is_main))


def anyone(flag: bool) -> bool:
    """On the CPU, so that no GPU is waited for."""
    return bool(add_up(torch.tensor(int(flag)))) if world.count > 1 else flag


def from_main(job: Callable[[], T]) -> T:
    """Run `job` in the main process, and give every process its result or its refusal."""
    if world.count == 1:
        return job()
    answer: list[Any] = [None]
    if world.is_main:
        try:
            answer[0] = job()
        except (InputError, OSError) as error:
            answer[0] = error
    with _in_touch():
        dist.broadcast_object_list(answer, device=torch.device("cpu"))
    if isinstance(answer[0], Exception):
        raise answer[0]
    result: T = answer[0]
    return result


def to_main(value: T) -> list[T]:
    """Return every process's `value` in the main process, and nothing in the others."""
    if world.count == 1:
        return [value]
    values: list[Any] = [None] * world.count
    with _in_touch():
        dist.gather_object(value, values if world.is_main else None)
    return values if world.is_main else []


def check_same(digest: str) -> None:
    if anyone(from_main(lambda: digest) != digest):
        raise InputError("The processes have different data or settings; give every machine the same files and flags.")


@contextmanager
def _in_touch() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise InputError(
            f"Lost touch with another process ({' '.join(str(error).split())[:300]}); see its output, and start again "
            "with `resume` and the same `out`."
        ) from error
