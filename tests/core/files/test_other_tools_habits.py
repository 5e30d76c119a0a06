"""What other driveline tools would take is refused with the way to say it here."""

import pytest

from shaftnet import ModelError, ShaftNetwork


@pytest.mark.parametrize(
    ("link", "hint"),
    [
        ({"kind": "brake"}, "give the part a `brake`"),
        ({"kind": "gear", "ratio": 2, "backlash": 0.01}, "only a `spring` has it"),
        ({"kind": "shaft", "efficiency": 0.9}, "`gear`"),
        ({"kind": "shaft", "inertia": 1}, "add it to a part"),
    ],
)
def test_a_link(link, hint):
    with pytest.raises(ModelError, match=hint):
        ShaftNetwork([{"name": "a"}, {"name": "b"}], [{"name": "l", "a": "a", "b": "b", **link}])
