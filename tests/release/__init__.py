"""What each release promised, and the tests that hold later versions to it."""
