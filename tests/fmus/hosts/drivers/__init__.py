"""Each `run_*` module drives one host, for any test to use."""
