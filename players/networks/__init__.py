"""Networks: their inputs, their layers, their files and their fast evaluation."""
