"""Orders the vertices of a graph, each of which lists the vertices that it needs."""

from collections.abc import Iterable, Sequence

Graph = Sequence[Sequence[int]]


class LoopError(Exception):
    """`members` each need the next, and the last needs the first."""

    def __init__(self, members: list[int]) -> None:
        self.members = members


def needs_first(
    graph: Graph, roots: Iterable[int], *, allow_loops: bool = False
) -> list[list[int]]:
    """For each root, the vertices that it is the first to reach, each after those that it needs."""
    seen, is_open = [False] * len(graph), [False] * len(graph)
    groups = []
    for root in roots:
        done: list[int] = []
        path = [] if seen[root] else [(root, iter(graph[root]))]
        seen[root], is_open[root] = True, bool(path)
        while path:
            needed = next(path[-1][1], None)
            if needed is None:
                done.append(path.pop()[0])
                is_open[done[-1]] = False
            elif not seen[needed]:
                seen[needed] = is_open[needed] = True
                path.append((needed, iter(graph[needed])))
            elif is_open[needed] and not allow_loops:
                members = [vertex for vertex, _ in path]
                raise LoopError(members[members.index(needed) :])
        groups.append(done)
    return groups


def in_loops(graph: Graph) -> set[int]:
    """The vertices that need themselves by way of others, by Kosaraju's method."""
    needed_by: list[list[int]] = [[] for _ in graph]
    for vertex, needs in enumerate(graph):
        for needed in needs:
            needed_by[needed].append(vertex)
    finished = [
        v for group in needs_first(graph, range(len(graph)), allow_loops=True) for v in group
    ]
    components = needs_first(needed_by, reversed(finished), allow_loops=True)
    return {vertex for component in components if len(component) > 1 for vertex in component}
