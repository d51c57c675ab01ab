"""From the model tables to a box: `questions` → `store` → the engine → `picking` → `boxes`."""
