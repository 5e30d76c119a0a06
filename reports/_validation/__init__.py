"""The validation report, as HTML, JSON and JUnit XML."""
