"""The statistics of a two-entrant match: pentanomial counts, the SPRT, verdicts and gates."""
