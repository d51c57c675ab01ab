"""The maths, on arrays. Nothing here knows Django.

`cosine`, `strength` and the text model need scipy and belong to builds and exports.
The rest needs numpy at most, so web workers may import it.
"""
