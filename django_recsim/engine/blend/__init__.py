"""The blend. `signals` finds candidates and scores them by default; `features` describes them to
the site's own `weights`, which `learning` fits; `ranker` puts it together. Numpy only.
"""
