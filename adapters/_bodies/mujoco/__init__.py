"""All that calls MuJoCo or relies on its memory layout."""
