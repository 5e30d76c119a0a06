"""The kinds of link. `registry` lists them."""
