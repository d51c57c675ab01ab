"""From the model tables to a box. `answers` joins the steps:

`questions` → `store` → the engine's ranking → `offers` → `picking` → `entries` → `boxes`
"""
