"""Segments: groups of readers that a marketer names, counts and reuses in campaigns.

`criteria` says what a segment asks for, and `membership` who meets that. `counts` gives its size
within a request. `forms` and `edits` save it.
"""
