"""Set-ups: drawing them, measuring how fair they are, and predicting that."""
