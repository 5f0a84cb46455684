"""Turn a false-alarm rate into a limit on the score, and say how sure that limit is."""
