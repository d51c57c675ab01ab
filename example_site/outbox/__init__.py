"""Keeps the demo's mail and shows it on a page, so that no mail server is needed."""
