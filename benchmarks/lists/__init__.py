"""Times filters, quotas, feeds and a page of boxes through Python, the tags and the API."""
