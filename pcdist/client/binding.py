"""Makes one coroutine a plain method of `Client` and an async method of `AsyncClient`, with the types of each."""

from collections.abc import Callable, Coroutine
from functools import partial, update_wrapper
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar, overload

from pcdist.protocol.resources import Job

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")
Answer = TypeVar("Answer", covariant=True)
Handle = TypeVar("Handle", covariant=True)

Later = Coroutine[Any, Any, Value]


class Blocking:
    """Marks the client whose coroutines never suspend."""


class JobMethod(Protocol[Arguments, Answer, Handle]):
    def __call__(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Answer:
        """Start the job, wait for it, and give its result."""

    def start(self, *arguments: Arguments.args, **options: Arguments.kwargs) -> Handle:
        """Start the job, and give it at once."""


class operation(Generic[Arguments, Value]):
    def __init__(self, function: Callable[Concatenate[Any, Arguments], Later[Value]]) -> None:
        self._function = function
        self.__doc__ = function.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> Callable[Arguments, Value]: ...
    @overload
    def __get__(self, client: object, owner: type) -> Callable[Arguments, Later[Value]]: ...
    def __get__(self, client: object, owner: type) -> Any:
        return self._function if client is None else _method(client, self._function.__get__(client))


class job_operation(Generic[Arguments, Value]):
    """For a coroutine that starts a job. The method waits for the result, and its `start` does not."""

    def __init__(self, function: Callable[Concatenate[Any, Arguments], Later[Job[Value]]]) -> None:
        self._function = function
        self.__doc__ = function.__doc__

    @overload
    def __get__(self, client: None, owner: type) -> Self: ...
    @overload
    def __get__(self, client: Blocking, owner: type) -> JobMethod[Arguments, Value, Job[Value]]: ...
    @overload
    def __get__(self, client: object, owner: type) -> JobMethod[Arguments, Later[Value], Later[Job[Value]]]: ...
    def __get__(self, client: Any, owner: type) -> Any:
        if client is None:
            return self._function
        start = self._function.__get__(client)

        async def complete(*arguments: Any, **options: Any) -> Any:
            return await client._see_through(await start(*arguments, **options))

        method = _method(client, update_wrapper(complete, start))
        method.start = _method(client, start)
        return method


def _method(client: object, function: Callable[..., Later[Any]]) -> Any:
    return update_wrapper(partial(finish, function), function) if isinstance(client, Blocking) else function


def finish(function: Callable[..., Later[Value]], /, *arguments: Any, **options: Any) -> Value:
    try:
        function(*arguments, **options).send(None)
    except StopIteration as end:
        return end.value
    raise AssertionError("A coroutine of the plain client has suspended.")
