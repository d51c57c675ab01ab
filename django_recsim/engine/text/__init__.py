"""Text similarity: `words` → `vectors` → `nearest`, steered by `options`.

`copies` spots the same story twice, with no model.
"""
