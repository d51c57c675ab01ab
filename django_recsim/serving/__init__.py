"""From the model tables to a box. `answers` joins the steps:

`questions` → `briefs` → `store` → `ranking` → `offers` → `picking` → `entries` → `boxes`

Picking uses `cards` and `layout`. For the most read articles, `drafts` does most of this ahead.
"""
