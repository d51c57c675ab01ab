"""A host project for the tests, with more kinds of keys and URLs than one site would have."""
