"""Serves the pipeline's lists: as a page's boxes, as lists that a host reports on, and as feeds."""
