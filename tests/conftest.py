"""Fixtures for every pytest folder. This file's place also makes `import harness` work."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Callable

import pytest
from harness import Node


@pytest.fixture
def make_node() -> Iterator[Callable[[], Node]]:
    """For a test with several nodes. One that tests share is `with Node() as node: yield node`."""
    with contextlib.ExitStack() as nodes:
        yield lambda: nodes.enter_context(Node())


@pytest.fixture
def node(make_node: Callable[[], Node]) -> Node:
    return make_node()
